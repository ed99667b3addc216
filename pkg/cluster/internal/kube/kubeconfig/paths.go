package kubeconfig

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/homedir"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// maxLinks is Linux's own limit on a chain of symbolic links.
const maxLinks = 40

// searchPath lists the files that kubectl would read, in order of precedence.
// It is empty when the user names only the null device, to have no file written.
func searchPath(explicitPath string) ([]string, error) {
	paths := []string{explicitPath}
	if explicitPath == "" {
		paths = filepath.SplitList(os.Getenv(clientcmd.RecommendedConfigPathEnvVar))
		paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	}
	if len(paths) == 0 {
		// clientcmd.RecommendedHomeFile is fixed when the program starts, which
		// would ignore a HOME that a test sets to protect the real file.
		home := homedir.HomeDir()
		if home == "" {
			return nil, failure.WithFix(errors.New("no home folder to keep a kubeconfig in"), "set HOME or KUBECONFIG")
		}
		paths = []string{filepath.Join(home, clientcmd.RecommendedHomeDir, clientcmd.RecommendedFileName)}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == os.DevNull }), nil
}

// defaultFile is where kubectl puts a new entry.
func defaultFile(paths []string) string {
	for _, path := range paths {
		if !missing(path) {
			return path
		}
	}
	return paths[len(paths)-1]
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// resolve follows symbolic links to the file that a write to path would reach.
// Unlike filepath.EvalSymlinks, it accepts a file that does not exist yet.
func resolve(path string) (string, error) {
	for range maxLinks {
		// Dir and Join remove ".." lexically, which is wrong after a symlink.
		dir, base := filepath.Split(path)
		if actual, err := filepath.EvalSymlinks(dir + "."); err == nil {
			dir = strings.TrimSuffix(actual, string(filepath.Separator)) + string(filepath.Separator)
			path = filepath.Join(actual, base)
		}
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // not a link; opening it reports any other error
		}
		if path = target; !filepath.IsAbs(target) {
			path = dir + target
		}
	}
	return "", errors.New("too many levels of symbolic links")
}
