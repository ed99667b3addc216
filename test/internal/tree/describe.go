//go:build linux

package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// describe prints a line for each file at or below some paths, with all that a program can see of it.
func describe(roots []string) {
	firstNames := map[[2]uint64]string{}
	for _, root := range roots {
		check(filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				fmt.Printf("%q is missing\n", name)
				return nil
			}
			check(err)
			var stat unix.Stat_t
			check(unix.Lstat(name, &stat))
			target, _ := os.Readlink(name)
			fmt.Printf("%q mode=%o owner=%d:%d time=%v device=%d target=%q attributes=%q",
				name, stat.Mode, stat.Uid, stat.Gid, stat.Mtim, stat.Rdev, target, attributesOf(name))
			if entry.Type().IsRegular() {
				inode := [2]uint64{stat.Dev, stat.Ino}
				if firstNames[inode] == "" {
					firstNames[inode] = name
				}
				fmt.Printf(" size=%d large=%t sum=%x inode=%q", stat.Size, stat.Blocks*512 > 100<<20, sumOf(name), firstNames[inode])
			}
			fmt.Println()
			return nil
		}))
	}
}

func attributesOf(name string) (attributes []string) {
	buffer := make([]byte, 1<<16)
	size, err := unix.Llistxattr(name, buffer)
	check(err)
	for key := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		if key == "" || key == "security.selinux" {
			continue
		}
		size, err := unix.Lgetxattr(name, key, buffer)
		check(err)
		attributes = append(attributes, fmt.Sprintf("%s=%x", key, buffer[:size]))
	}
	slices.Sort(attributes)
	return attributes
}

// sumOf hashes each block that is not all zeros, with its offset. It skips holes, however large.
func sumOf(name string) []byte {
	const blockSize = 4096
	file, err := os.Open(name)
	check(err)
	defer file.Close()
	sum, block := sha256.New(), make([]byte, blockSize)
	for at := int64(0); ; at += blockSize {
		if at, err = file.Seek(at, unix.SEEK_DATA); errors.Is(err, unix.ENXIO) {
			return sum.Sum(nil)[:8]
		}
		check(err)
		at -= at % blockSize
		size, err := file.ReadAt(block, at)
		if !errors.Is(err, io.EOF) {
			check(err)
		}
		if bytes.Count(block[:size], []byte{0}) < size {
			fmt.Fprintln(sum, at)
			sum.Write(block[:size])
		}
	}
}
