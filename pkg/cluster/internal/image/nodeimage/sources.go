package nodeimage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/internal/debian"
	"github.com/kjoin/kjoin/internal/kubemodule"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

const (
	runcPackage = "runc==1.4.1"
	// noDebugInfo is a value of -gcflags that saves the compiler from writing DWARF.
	noDebugInfo = "all=-dwarf=false"
)

// debian returns an archive of the Debian packages in one of images/node/packages' lists.
func (w *imageBuild) debian(ctx context.Context, name string) (string, error) {
	packages := strings.Join(strings.Fields(string(nodefs.Embedded("packages/" + name + ".txt")[0].Data)), ",")
	dir, err := w.cached("debian-"+name+"-"+hash(debian.Suite, packages), "install Debian for "+name, func(dir string) error {
		// Only the node is a system that dpkg sets up. The others are files.
		variant := "extract"
		if name == "node" {
			variant = "apt"
		}
		args := debian.Args(ctx, variant, packages, filepath.Join(dir, "rootfs.tar"))
		// Interrupted alone, it waits for apt and dpkg before it cleans up.
		return run(ctx, withChildren(hostCommand(ctx, "mmdebstrap", args...)))
	})
	return filepath.Join(dir, "rootfs.tar"), err
}

// condaClient returns the conda client on PATH, or the one to ask for.
func condaClient() string {
	for _, client := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(client); err == nil {
			return client
		}
	}
	return "micromamba"
}

// conda returns a folder of the programs in some conda-forge packages.
func (w *imageBuild) conda(ctx context.Context, what string, packages ...string) (string, error) {
	dir, err := w.cached("conda-"+hash(packages...), "download "+what, func(dir string) error {
		args := []string{"create", "--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge", "--prefix", filepath.Join(dir, "env")}
		return run(ctx, hostCommand(ctx, condaClient(), append(args, packages...)...))
	})
	return filepath.Join(dir, "env", "bin"), err
}

// compile returns a folder of the programs of one of images/node/programs' modules.
func (w *imageBuild) compile(ctx context.Context, module string) (string, error) {
	return w.compileModule(ctx, module, nodefs.Embedded("programs/"+module))
}

// compileModule is compile for a module's files, whose names end in .in.
func (w *imageBuild) compileModule(ctx context.Context, module string, files []node.File) (string, error) {
	dir, err := w.cached("go-"+module+"-"+hashOfFiles(files), "compile "+module, func(dir string) error {
		// A flag that kjoin's own build lacks, such as -trimpath, would make Go compile
		// client-go and the standard library again instead of taking them from its cache.
		args := []string{"build", "-buildvcs=false", "-mod=readonly", "-tags", "no_btrfs,no_devmapper,no_zfs,no_aufs", "-ldflags", "-s -w"}
		if builtWith(noDebugInfo) {
			args = append(args, "-gcflags", noDebugInfo)
		}
		args = append(args, "-o", "bin/", "tool")
		for _, file := range files {
			name := strings.TrimSuffix(file.Path, ".in")
			if strings.HasSuffix(name, ".go") {
				args = append(args, ".")
			}
			if err := os.WriteFile(filepath.Join(dir, name), file.Data, 0o644); err != nil {
				return err
			}
		}
		return run(ctx, w.goCommand(ctx, dir, args...))
	})
	return filepath.Join(dir, "bin"), err
}

// goCommand prepares the go command to build for the engine.
func (w *imageBuild) goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	command := hostCommand(ctx, "go", args...)
	command.Dir, command.Env = dir, append(os.Environ(), kubemodule.Env(w.Architecture)...)
	return command
}

// builtWith reports whether this program was built with that value of -gcflags.
func builtWith(gcflags string) bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-gcflags", Value: gcflags})
}

// inspectBinaries checks a folder of the user's Kubernetes binaries, and returns
// their version and a hash of their content.
func inspectBinaries(ctx context.Context, dir string) (version, sum string, err error) {
	content := sha256.New()
	for _, name := range append(nodePrograms(), imagePrograms()...) {
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return "", "", failure.WithFix(failure.Errorf(failure.ErrInvalid, "%w", err),
				"name a folder that holds "+strings.Join(append(nodePrograms(), imagePrograms()...), ", "))
		}
		_, err = io.Copy(content, file)
		_ = file.Close()
		if err != nil {
			return "", "", err
		}
	}
	out, err := kubeadmOnHost(ctx, dir, "version", "-o", "short")
	return strings.TrimSpace(out), hex.EncodeToString(content.Sum(nil)), err
}

func kubeadmOnHost(ctx context.Context, dir string, args ...string) (string, error) {
	kubeadm, err := filepath.Abs(filepath.Join(dir, "kubeadm"))
	if err != nil {
		return "", err
	}
	out, err := hostCommand(ctx, kubeadm, args...).Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", kubeadm, strings.Join(args, " "), err)
	}
	return string(out), nil
}
