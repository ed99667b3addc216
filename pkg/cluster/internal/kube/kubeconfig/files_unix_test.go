//go:build unix

package kubeconfig

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func stat(t *testing.T, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	return info
}

func link(t *testing.T, target string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(target, path))
	return path
}

func TestMode(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "new", "config"), entry("a"))
	equal(t, 0o600, stat(t, path).Mode())
	must(t, os.Chmod(path, 0o664))
	write(t, path, entry("b"))
	equal(t, 0o664, stat(t, path).Mode())
}

func TestOwnerIsKept(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	path := newFile(t, usersFile)
	must(t, os.Chown(path, 1234, 5678))
	write(t, path, entry("demo"))
	owner, _ := stat(t, path).Sys().(*syscall.Stat_t)
	equal(t, []uint32{1234, 5678}, []uint32{owner.Uid, owner.Gid})
}

func TestReaderNeverSeesHalfAWrite(t *testing.T) {
	path := newFile(t, usersFile)
	reader, err := os.Open(path)
	must(t, err)
	write(t, path, entry("demo"))
	data, err := io.ReadAll(reader)
	must(t, err)
	must(t, reader.Close())
	equal(t, usersFile, string(data))
}

func TestSymlinkStaysASymlink(t *testing.T) {
	folder := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(folder, "dotfiles", "kube"), 0o700))
	must(t, os.Symlink("../config", filepath.Join(folder, "dotfiles", "kube", "link")))
	existing, dangling := newFile(t, usersFile), filepath.Join(folder, "not", "yet")
	for target, path := range map[string]string{
		existing: link(t, link(t, existing)),
		dangling: link(t, dangling),
		// The relative link is reached through a linked folder.
		filepath.Join(folder, "dotfiles", "config"): filepath.Join(link(t, filepath.Join(folder, "dotfiles", "kube")), "link"),
	} {
		must(t, Check(path))
		equal(t, path, write(t, path, entry("demo")))
		equal(t, entry("demo"), current(t, target))
		must(t, Remove(t.Context(), path, "demo"))
		equal(t, "", merged(t, target).CurrentContext)
		equal(t, fs.ModeSymlink, stat(t, path).Mode().Type())
	}
}

func TestWritersThroughDifferentLinks(t *testing.T) {
	path := newFile(t, usersFile)
	twentyWriters(t, writeInProcess, path, link(t, path), link(t, path))
}

func TestLinkLoopAndPipeAreRefused(t *testing.T) {
	loop, pipe := filepath.Join(t.TempDir(), "loop"), filepath.Join(t.TempDir(), "pipe")
	must(t, os.Symlink("loop", loop))
	must(t, syscall.Mkfifo(pipe, 0o600))
	wantRefused(t, loop)
	wantRefused(t, pipe)
}

func TestReadOnly(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can write anywhere")
	}
	file := newFile(t, usersFile)
	must(t, os.Chmod(file, 0o400))
	wantRefused(t, file)
	equal(t, usersFile, content(t, file))

	shared := newFile(t, usersFile)
	folder := filepath.Dir(shared)
	must(t, os.Chmod(folder, 0o500))
	t.Cleanup(func() { must(t, os.Chmod(folder, 0o700)) })
	wantRefused(t, shared)
	wantRefused(t, filepath.Join(folder, "new", "config"))

	// It does no harm further down the list.
	setKubeconfig(t, newFile(t, ""), shared)
	must(t, Check(""))
	write(t, "", entry("demo"))
	must(t, Remove(t.Context(), "", "demo"))
}
