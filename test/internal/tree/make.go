//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// oddNames have each confused some archiver or shell.
var oddNames = []string{
	"caf\xe9", "new\nline", "-rf", "--checkpoint=1", `back\slash\101`, " space ", "*?[a]", ".wh.gone", "\xff\xfe", "日本語", "$(id)",
	"a.crt", strings.Repeat("long", 60),
}

type maker struct {
	*rand.Rand
	folders, files, all []string
}

func makeTree(root string, seed, stream uint64) {
	check(os.MkdirAll(root, 0o755))
	m := &maker{Rand: rand.New(rand.NewPCG(seed, stream)), folders: []string{root}}
	kinds := []func(string){m.folder, m.file, m.file, m.sparse, m.symlink, m.hardLink, m.special}
	for i := range 20 * len(kinds) {
		name := pick(m, m.folders) + "/" + pick(m, oddNames)
		if slices.Contains(m.all, name) {
			name += strconv.Itoa(i)
		}
		kinds[i%len(kinds)](name)
		m.all = append(m.all, name)
	}
	// A folder gets its default ACL and its time after its files.
	for _, name := range slices.Backward(m.all) {
		m.setAttributes(name)
	}
}

func pick[T any](m *maker, from []T) T { return from[m.IntN(len(from))] }

func (m *maker) bytes(count int) []byte {
	data := make([]byte, count)
	for i := range data {
		data[i] = byte(m.Uint32())
	}
	return data
}

func (m *maker) folder(name string) {
	check(os.Mkdir(name, 0o755))
	m.folders = append(m.folders, name)
}

func (m *maker) file(name string) {
	check(os.WriteFile(name, m.bytes(pick(m, []int{0, 1, 511, 512, 70_000})), 0o644))
	m.files = append(m.files, name)
}

func (m *maker) sparse(name string) {
	const size = 300 << 20
	file, err := os.Create(name)
	check(err)
	for range m.IntN(4) {
		_, err := file.WriteAt(m.bytes(5000), m.Int64N(size))
		check(err)
	}
	check(file.Truncate(size))
	check(file.Close())
}

func (m *maker) symlink(name string) {
	check(os.Symlink(pick(m, []string{"/", "../..", pick(m, oddNames), pick(m, m.all)}), name))
}

func (m *maker) hardLink(name string) { check(os.Link(pick(m, m.files), name)) }

func (m *maker) special(name string) {
	check(unix.Mknod(name, pick(m, []uint32{unix.S_IFIFO, unix.S_IFCHR}), int(unix.Mkdev(1, 3))))
}

func (m *maker) setAttributes(name string) {
	info, err := os.Lstat(name)
	check(err)
	ids := []int{0, 999, 65534, 3_000_000}
	check(os.Lchown(name, pick(m, ids), pick(m, ids)))
	if info.Mode().Type() != os.ModeSymlink {
		check(unix.Chmod(name, m.Uint32N(0o10000)))
	}
	if info.IsDir() || info.Mode().IsRegular() {
		attributes := map[string][]byte{"user.a=b": m.bytes(40), "user.empty": {}, "trusted.mine": m.bytes(8), "system.posix_acl_access": m.acl()}
		if info.IsDir() {
			attributes["system.posix_acl_default"] = m.acl()
		} else {
			// Version 2 of the format, with CAP_NET_RAW.
			attributes["security.capability"] = append([]byte{1, 0, 0, 2, 0, 0x20}, make([]byte, 14)...)
		}
		m.setSome(name, attributes)
	}
	when := unix.Timespec{Sec: pick(m, []int64{0, 1, 1_600_000_000, 4_000_000_000}), Nsec: m.Int64N(1e9)}
	check(unix.UtimesNanoAt(unix.AT_FDCWD, name, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW))
}

func (m *maker) setSome(name string, attributes map[string][]byte) {
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		if m.IntN(2) == 0 {
			continue
		}
		// An older kernel's tmpfs has no user attributes.
		if err := unix.Setxattr(name, key, attributes[key], 0); !errors.Is(err, unix.ENOTSUP) {
			check(err)
		}
	}
}

// acl returns an ACL with one named user, in the kernel's format.
func (m *maker) acl() []byte {
	const owner, namedUser, group, mask, others = 0x01, 0x02, 0x04, 0x10, 0x20
	acl := binary.LittleEndian.AppendUint32(nil, 2)
	for _, tag := range []uint16{owner, namedUser, group, mask, others} {
		acl = binary.LittleEndian.AppendUint16(acl, tag)
		acl = binary.LittleEndian.AppendUint16(acl, uint16(m.IntN(8)))
		acl = binary.LittleEndian.AppendUint32(acl, 1234)
	}
	return acl
}
