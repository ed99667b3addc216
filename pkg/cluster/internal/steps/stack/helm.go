package stack

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/location"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
	"github.com/kjoin/kjoin/pkg/internal/redact"
	"github.com/kjoin/kjoin/pkg/internal/yamldoc"
)

// checkChart checks what helm would find wrong only once there is a cluster. It returns the secrets among the values.
func checkChart(chart config.Chart) (secrets []string, _ error) {
	if err := checkHelm(); err != nil {
		return nil, err
	}
	if _, err := os.Stat(chart.Chart); filepath.IsAbs(chart.Chart) && err != nil {
		return nil, fmt.Errorf("there is no file or folder %s", chart.Chart)
	}
	for _, file := range chart.Values {
		data, err := manifest.ReadFile(file)
		if err != nil {
			return nil, err
		}
		documents, faults := yamldoc.Split(data)
		if len(faults) > 0 {
			return nil, faults[0].In(file)
		}
		for _, document := range documents {
			if _, err := yaml.YAMLToJSON([]byte(document.Text)); err != nil {
				return nil, fmt.Errorf("%s:%d: a key or a value here is one that helm cannot read, such as {{ }}", file, document.Line)
			}
			secrets = append(secrets, redact.Values(document.Text)...)
		}
	}
	return secrets, nil
}

func checkHelm() error {
	if _, err := exec.LookPath("helm"); err != nil {
		return errors.New("a chart needs helm on PATH; see https://helm.sh/docs/intro/install")
	}
	return nil
}

// digestOfChart changes with the chart's values, and with its files or else its name and version.
func digestOfChart(chart config.Chart) (string, error) {
	sum, files := sha256.New(), chart.Values
	if filepath.IsAbs(chart.Chart) {
		files = append(slices.Clip(files), chart.Chart)
	} else {
		fmt.Fprintln(sum, location.Shown(chart.Chart), location.Shown(chart.Repo), chart.Version)
	}
	for _, path := range files {
		if err := hashTree(sum, path); err != nil {
			return "", fmt.Errorf("the chart %s: %w", chart.Name, err)
		}
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil)), nil
}

// hashTree reads a file or a folder. It follows links, as helm does.
func hashTree(sum io.Writer, path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		data, err := os.ReadFile(path)
		fmt.Fprintf(sum, "%d\n%s", len(data), data)
		return err
	}
	for _, entry := range entries {
		// Editors and Git keep their own files under such names.
		if strings.HasPrefix(entry.Name(), ".") && entry.Name() != ".helmignore" {
			continue
		}
		fmt.Fprintln(sum, entry.Name())
		if err := hashTree(sum, filepath.Join(path, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// findChart fails if helm cannot get a chart, or cannot parse the templates of one that is on disk.
func findChart(ctx context.Context, chart config.Chart) error {
	_, err := helm(ctx, "", append([]string{"show", "chart"}, chartArgs(chart)...)...)
	if err != nil || !filepath.IsAbs(chart.Chart) {
		return err
	}
	// Any other failure may be due to the missing cluster or values.
	_, err = helm(ctx, "", append([]string{"template"}, chartArgs(chart)...)...)
	if err != nil && strings.Contains(err.Error(), "parse error at") {
		return err
	}
	return nil
}

// chartArgs ends a command line. What follows "--" is no flag, whatever it starts with.
func chartArgs(chart config.Chart, before ...string) (args []string) {
	if chart.Repo != "" {
		args = append(args, "--repo="+chart.Repo)
	}
	if chart.Version != "" {
		args = append(args, "--version="+chart.Version)
	}
	return slices.Concat(args, []string{"--"}, before, []string{chart.Chart})
}

// releaseArgs ends the command line that installs an entry's chart.
func releaseArgs(e *entry) []string {
	args := []string{"--namespace=" + e.namespace}
	for _, file := range e.chart.Values {
		// helm reads this flag as a line of CSV.
		args = append(args, `--values="`+strings.ReplaceAll(file, `"`, `""`)+`"`)
	}
	return append(args, chartArgs(*e.chart, e.name)...)
}

// renderChart returns the objects that an upgrade would leave a release with.
func renderChart(ctx context.Context, kubeconfig string, e *entry) ([]manifest.Object, error) {
	rendered, err := helm(ctx, kubeconfig, append([]string{"template", "--is-upgrade", "--validate"}, releaseArgs(e)...)...)
	if err != nil {
		return nil, fmt.Errorf("the chart %s: %w", e.name, err)
	}
	return manifest.ParseRendered("the chart "+e.name, rendered)
}

// installChart returns the release's objects. helm waits only for the chart's hooks.
func installChart(ctx context.Context, kubeconfig string, e *entry) ([]manifest.Object, error) {
	args := []string{"upgrade", "--install", "--reset-values"}
	if end, limited := ctx.Deadline(); limited {
		args = append(args, "--timeout="+(time.Until(end)+time.Minute).Round(time.Second).String())
	}
	if _, err := helm(ctx, kubeconfig, append(args, releaseArgs(e)...)...); err != nil {
		return nil, fmt.Errorf("install the chart %s: %w", e.name, err)
	}
	rendered, err := helm(ctx, kubeconfig, "get", "manifest", "--namespace="+e.namespace, e.name)
	if err != nil {
		return nil, err
	}
	return manifest.ParseRendered("the chart "+e.name, rendered)
}

// helm runs the user's helm, with its repositories and logins, and returns its output.
func helm(ctx context.Context, kubeconfig string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "helm", args...)
	// HELM_KUBEAPISERVER and the like would send it to another cluster.
	command.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "HELM_KUBE") })
	// With HELM_DEBUG it prints the chart's Secrets.
	command.Env = append(command.Env, "KUBECONFIG="+kubeconfig, "HELM_DEBUG=false")
	endWithParent(command)
	var stderr bytes.Buffer
	command.Stderr, command.WaitDelay = &stderr, time.Second
	output, err := command.Output()
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	if _, message, found := strings.Cut(stderr.String(), "Error: "); found {
		return nil, fmt.Errorf("helm says: %s", redact.URLs(strings.TrimSpace(message)))
	}
	return nil, fmt.Errorf("helm %s: %w: %s", args[0], err, redact.URLs(strings.TrimSpace(stderr.String())))
}
