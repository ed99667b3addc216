package main

import (
	"bytes"
	"strconv"
	"time"
)

// allocated keeps the memory from being collected.
var allocated [][]byte

func allocate(mebibytes string) error {
	count, err := strconv.Atoi(mebibytes)
	for range count {
		allocated = append(allocated, bytes.Repeat([]byte{1}, 1<<20))
	}
	return err
}

func spin() {
	for began := time.Now(); time.Since(began) < time.Second; {
		continue
	}
}
