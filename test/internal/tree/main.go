//go:build linux

// Command tree runs in a node. It makes a random tree of files, and describes one so that two can be compared.
//
//	tree make SEED FOLDER...
//	tree describe PATH...
package main

import (
	"fmt"
	"os"
	"strconv"
)

func main() {
	if os.Args[1] == "describe" {
		describe(os.Args[2:])
		return
	}
	seed, err := strconv.ParseUint(os.Args[2], 10, 64)
	check(err)
	for i, folder := range os.Args[3:] {
		makeTree(folder, seed, uint64(i))
	}
}

func check(err error) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "%q\n", err)
		os.Exit(1)
	}
}
