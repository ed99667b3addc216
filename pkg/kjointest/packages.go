package kjointest

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// linger is how long the cluster of all packages waits for the next one, which may still be compiling.
const linger = 45 * time.Second

var workFolderName = regexp.MustCompile(`^go-build\d+$`)

// workFolder returns the temporary folder of the go command that runs this test binary, or "" if none does.
// That command links each package's test in a folder of its own there, and removes it all when it ends.
func workFolder() string {
	// Without a path, no folder matches.
	binary, _ := os.Executable()
	if folder := filepath.Dir(filepath.Dir(binary)); workFolderName.MatchString(filepath.Base(folder)) {
		return folder
	}
	return ""
}

// commonLedger returns the ledger of all packages of this run that have the same options.
func commonLedger(o Options) (ledger, error) {
	key, err := o.key()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(workFolder(), "kjointest-"+key)
	return ledger(folder), os.MkdirAll(folder, 0o700)
}

// key is the same for options that give the same cluster, in any package.
func (o Options) key() (string, error) {
	// Each package runs in its own folder, so relative paths do not count. The create reports a config that is wrong.
	if o.Config != nil {
		if resolved, _, err := o.Config.Resolve(); err == nil {
			resolved.KubernetesVersion, o.Config = o.Config.KubernetesVersion, resolved
		}
	}
	cfg, err := json.Marshal(o.Config)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(o.Snapshot); err == nil {
		if o.Snapshot, err = filepath.Abs(o.Snapshot); err != nil {
			return "", err
		}
	}
	var setup string
	if o.Setup != nil {
		// A closure's name depends on where it was inlined, but its place in the source does not.
		entry := reflect.ValueOf(o.Setup).Pointer()
		file, line := runtime.FuncForPC(entry).FileLine(entry)
		setup = fmt.Sprint(file, line)
	}
	o.Config, o.Setup, o.Provider.OnEvent, o.LogDir, o.Wait = nil, nil, nil, "", 0
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(cfg, "%q %#v", setup, o))), nil
}

// join takes up the cluster that another package has set up, unless there is none or it has ended.
// The caller holds the ledger's lock.
func (c *Cluster) join(ctx context.Context) (joined bool, err error) {
	state, err := c.ledger.read()
	if err != nil || state.Cluster == "" {
		return false, err
	}
	found, err := c.provider.Get(ctx, state.Cluster)
	if err == nil {
		err = found.Hold(ctx)
	}
	if errors.Is(err, cluster.ErrNotFound) {
		c.progress.notef("the cluster of the earlier packages has ended, so this one creates another")
		return false, nil
	}
	if err != nil {
		return false, err
	}
	c.Cluster = found
	// The last test may have stopped the API, or moved it to another port.
	if err := c.returnToFirstState(ctx); err != nil {
		return false, err
	}
	return true, c.connect(ctx)
}

// succeedEarlierRuns deletes the clusters that still linger after earlier go commands, and notes this one's
// for the next. So quick runs in a row do not pile clusters up. They would end by themselves, so errors do not matter.
func (c *Cluster) succeedEarlierRuns(ctx context.Context, name string) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return
	}
	// Machines and containers may share a cache folder, but not see each other's work folders.
	host, _ := os.Hostname()
	mounts, _ := os.Readlink("/proc/self/ns/mnt")
	here, folder := host+" "+mounts+"\n", filepath.Join(cache, "kjointest", "runs")
	notes, _ := os.ReadDir(folder)
	for _, note := range notes {
		path := filepath.Join(folder, note.Name())
		text, _ := os.ReadFile(path)
		work, local := strings.CutPrefix(string(text), here)
		if _, err := os.Stat(work); local && errors.Is(err, fs.ErrNotExist) {
			_, _ = c.provider.Delete(ctx, note.Name(), cluster.DeleteOptions{NoKubeconfig: true})
			_ = os.Remove(path)
		} else if info, err := note.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.Remove(path)
		}
	}
	_ = os.MkdirAll(folder, 0o700)
	_ = os.WriteFile(filepath.Join(folder, name), []byte(here+workFolder()), 0o600)
}
