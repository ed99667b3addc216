package diagnose

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/node"
)

// TestScript runs the real script with a temporary folder in place of /var, and
// with stubs for systemd's commands.
func TestScript(t *testing.T) {
	const pod = "log/pods/kube-system_pod_1/"
	for name, tc := range map[string]struct {
		files map[string]string
		want  string
	}{
		"before systemd and any pod": {map[string]string{"bin/systemctl": "#!/bin/sh\nexit 1"}, ""},
		"the kubelet restarts": {map[string]string{
			"bin/systemctl":  "#!/bin/sh\ncase $* in *NRestarts*kubelet) echo 3;; *) echo 0;; esac",
			"bin/journalctl": "#!/bin/sh\ncase $* in *cat*=kubelet.service) echo '" + kubeletOutput + "';; esac",
		}, "kubelet keeps exiting: " + kubeletError},
		"a container restarts after a long log": {map[string]string{
			pod + "etcd/0.log":           strings.TrimSpace(criLog("no final newline")),
			pod + "kube-apiserver/1.log": strings.Repeat(criLog("info"), 50_000) + criLog("Error: bad"),
			pod + "kube-apiserver/2.log": "",
			pod + "coredns/2.log":        criLog("no API server"),
		}, "kube-apiserver keeps exiting: Error: bad"},
		"a user's containers restart": {map[string]string{
			pod + "app/5.log":                   criLog("bad"),
			"log/pods/default_pod_1/etcd/5.log": criLog("bad"),
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			write := func(name, content string) {
				path := filepath.Join(root, name)
				if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			write("bin/systemctl", "#!/bin/sh\necho 0")
			for name, content := range tc.files {
				write(name, content)
			}
			var output bytes.Buffer
			got := faultOf(t, func(command node.Command) error {
				command.Args[2] = strings.ReplaceAll(command.Args[2], "/var", `"$ROOT"`)
				local := exec.CommandContext(t.Context(), command.Args[0], command.Args[1:]...)
				local.Env = []string{"ROOT=" + root, "PATH=" + root + "/bin:" + os.Getenv("PATH")}
				local.Stdout, local.Stderr = io.MultiWriter(command.Stdout, &output), t.Output()
				return local.Run()
			})
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
			if len(parseReport(output.String()).disks) == 0 {
				t.Error("the output has no disk section")
			}
			if output.Len() > 300<<10 {
				t.Errorf("the output has %d bytes", output.Len())
			}
		})
	}
}
