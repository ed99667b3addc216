package manifest

import (
	"bytes"
	"fmt"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/internal/redact"
	"github.com/kjoin/kjoin/pkg/internal/yamldoc"
)

// kustomize builds a kustomization as kubectl apply -k does.
func kustomize(folder string) ([]Object, error) {
	disk := &recordingDisk{FileSystem: filesys.MakeFsOnDisk()}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	built, err := krusty.MakeKustomizer(options).Run(disk, folder)
	if err != nil {
		return nil, disk.explain(folder, err)
	}
	data, err := built.AsYaml()
	if err != nil {
		return nil, disk.explain(folder, err)
	}
	return ParseOutput("the kustomization "+folder, data)
}

// recordingDisk notes the files that kustomize reads, whose own errors give no line and may quote a Secret.
type recordingDisk struct {
	filesys.FileSystem
	files []file
}

type file struct {
	path string
	data []byte
}

func (d *recordingDisk) ReadFile(path string) ([]byte, error) {
	data, err := d.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	d.files = append(d.files, file{path, data})
	if !isManifestFile(path) || bytes.Contains(data, []byte("\n---")) {
		return data, nil
	}
	// kustomize splits a file at those bytes. Of one in UTF-16, or with CR line ends, it would read only the first document.
	if documents, _ := yamldoc.Split(data); len(documents) > 1 {
		data = nil
		for _, document := range documents {
			data = append(data, "---\n"+strings.TrimPrefix(document.Text, "---")+"\n"...)
		}
	}
	return data, nil
}

// explain returns the fault of the file that was read last, or else kustomize's error without secrets.
func (d *recordingDisk) explain(folder string, cause error) error {
	var secrets []string
	for i, f := range d.files {
		documents, faults := yamldoc.Split(f.data)
		isYAML := isManifestFile(f.path)
		if len(faults) > 0 && isYAML && i == len(d.files)-1 {
			return faults[0].In(f.path)
		}
		if !isYAML {
			secrets = append(secrets, settingValues(strings.Split(string(f.data), "\n"))...)
		}
		for _, document := range documents {
			secrets = append(secrets, secretsIn(document.Text)...)
		}
	}
	return fmt.Errorf("the kustomization %s: %s", folder, redact.String(cause.Error(), redact.Distinctive(secrets)...))
}

// secretsIn returns the values of a Secret, however incomplete, or of a kustomization's generators of Secrets.
func secretsIn(document string) (values []string) {
	var found struct {
		Kind             string
		Data, StringData map[string]string
		SecretGenerator  []types.SecretArgs
	}
	_ = yaml.Unmarshal([]byte(document), &found) // it fills in what fits
	for _, generator := range found.SecretGenerator {
		values = append(values, settingValues(generator.LiteralSources)...)
	}
	for _, entries := range []map[string]string{found.Data, found.StringData} {
		for _, value := range entries {
			if found.Kind == "Secret" {
				values = append(values, value)
			}
		}
	}
	return values
}

// settingValues returns the value of each KEY=VALUE, and any other text whole.
func settingValues(settings []string) (values []string) {
	for _, setting := range settings {
		values = append(values, setting[strings.Index(setting, "=")+1:])
	}
	return values
}
