package k0s

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

const (
	// defaultVersion is the one that kjoin is tested with.
	defaultVersion = "v1.34.3"
	oldestMinor    = 34
)

// officialImage is that of k0s's first release for a config's Version.
func officialImage(cfg *config.Cluster) string {
	return "docker.io/k0sproject/k0s:" + cfg.KubernetesVersion + "-k0s.0"
}

// officialVersion returns the version of Kubernetes whose k0s is pulled.
func officialVersion(asked string) (string, error) {
	switch {
	case asked == "" || strings.HasPrefix(defaultVersion, asked+"."):
		return defaultVersion, nil
	case strings.Count(asked, ".") < 2 || version.MustParseGeneric(asked).Minor() < oldestMinor:
		return "", failure.WithFix(failure.Errorf(failure.ErrInvalid, "kjoin knows no release of k0s for Kubernetes %s", asked),
			fmt.Sprintf("give a full version from 1.%d on, such as %s, or a k0s binary", oldestMinor, defaultVersion))
	}
	return asked, nil
}

// Version implements distro.Kind. It is the version of Kubernetes that the binary was made for, unless
// the config names another patch release: not every one has a base.
func (Kind) Version(cfg *config.Cluster) (string, error) {
	if cfg.K0sBinary == "" {
		return officialVersion(cfg.KubernetesVersion)
	}
	own, err := versionIn(cfg.K0sBinary)
	if err != nil {
		return "", failure.Errorf(failure.ErrInvalid, "the k0s binary %s: %w", cfg.K0sBinary, err)
	}
	asked := cfg.KubernetesVersion
	switch {
	case version.MustParseGeneric(own).Minor() < oldestMinor:
		return "", failure.Errorf(failure.ErrInvalid, "the k0s binary %s is for Kubernetes %s, and kjoin runs k0s from 1.%d", cfg.K0sBinary, own, oldestMinor)
	case asked != "" && !sameMinor(asked, own):
		return "", failure.WithFix(failure.Errorf(failure.ErrInvalid, "the k0s binary %s is for Kubernetes %s, not %s", cfg.K0sBinary, own, asked),
			"give no version: the binary decides it")
	case strings.Count(asked, ".") > 1:
		return asked, nil
	}
	return own, nil
}

func sameMinor(a, b string) bool {
	first, errA := version.ParseGeneric(a)
	second, errB := version.ParseGeneric(b)
	return errA == nil && errB == nil && first.Minor() == second.Minor()
}

// stamp matches the version that the linker has put into k0s. Unlike a string of the source, it ends with a zero byte.
var stamp = regexp.MustCompile(`(v1\.\d{1,4}\.\d{1,4})(?:-[\w.-]+)?\+k0s[\w.-]*\x00$`)

// versionIn reads a k0s binary's version of Kubernetes. The host may be unable to run
// the binary, and a release is built without the flags in its build information.
func versionIn(path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", errors.Unwrap(err)
	} else if !info.Mode().IsRegular() {
		return "", errors.New("it is not a file")
	}
	file, err := elf.Open(path)
	if denied, ok := errors.AsType[*fs.PathError](err); ok {
		return "", denied.Err
	} else if err != nil || file.Section(".rodata") == nil {
		return "", errors.New("it is not a program for Linux")
	}
	defer file.Close()
	for text := bufio.NewReaderSize(file.Section(".rodata").Open(), 1<<20); ; {
		piece, err := text.ReadSlice(0)
		if bytes.Contains(piece, []byte("+k0s")) {
			if match := stamp.FindSubmatch(piece[max(0, len(piece)-100):]); match != nil {
				return string(match[1]), nil
			}
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", errors.New("it holds no version such as v1.34.3+k0s.0; a build of k0s needs one stamped, as its Makefile does")
		}
	}
}

func receive(ctx context.Context, n node.Node, binary io.Reader) error {
	return n.Run(ctx, node.Command{Args: nodefs.Script(name, "receive"), Stdin: binary})
}

// copyFromHost gives a node the user's binary.
func copyFromHost(ctx context.Context, path string, to node.Node) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return receive(ctx, to, file)
}

// copyFromImage gives a node the binary of k0s's official image.
func copyFromImage(ctx context.Context, e engine.ToolStarter, image string, to state.Container) error {
	tool, err := e.StartTool(ctx, engine.Spec{Name: "kjoin-k0s-" + strings.ToLower(rand.Text()[:12]), Image: image})
	if err != nil {
		return err
	}
	return errors.Join(pipe(ctx, tool, "/usr/local/bin/k0s", to), tool.Close(ctx))
}

// copyFromNode gives a node the binary that its cluster runs. The user's file may have changed or gone.
func copyFromNode(ctx context.Context, from, to state.Container) error {
	return pipe(ctx, from, program, to)
}

func pipe(ctx context.Context, from node.Node, path string, to node.Node) error {
	return plan.Pipe(
		func(out io.Writer) error {
			return from.Run(ctx, node.Command{Args: []string{"cat", path}, Stdout: out})
		},
		func(in io.Reader) error { return receive(ctx, to, in) })
}
