package etcd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"
)

// DatabaseFile is where a member keeps its keys, under its data folder.
const DatabaseFile = "member/snap/db"

// ReadDatabase returns the newest value of each matching key in the content of a DatabaseFile.
// It needs no running member.
func ReadDatabase(content []byte, keys *regexp.Regexp) (values map[string][]byte, err error) {
	// bbolt works only on files, and panics on a damaged one.
	folder, err := os.MkdirTemp("", "kjoin-etcd-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	file := filepath.Join(folder, "db")
	if err := os.WriteFile(file, content, 0o600); err != nil {
		return nil, err
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("it is damaged: %v", fault)
		}
	}()
	db, err := bbolt.Open(file, 0o600, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	values = map[string][]byte{}
	return values, db.View(func(tx *bbolt.Tx) error { return replay(tx, keys, values) })
}

// replay applies the database's changes to values. They are sorted by revision, and
// the revision of a deletion has one more byte than the 17 of any other.
func replay(tx *bbolt.Tx, keys *regexp.Regexp, values map[string][]byte) error {
	const revisionSize = 17
	changes := tx.Bucket([]byte("key"))
	if changes == nil {
		return errors.New("it has a layout that kjoin does not know")
	}
	return changes.ForEach(func(revision, change []byte) error {
		key, value, err := parseKeyValue(change)
		switch {
		case err != nil || !keys.Match(key):
		case len(revision) > revisionSize:
			delete(values, string(key))
		default:
			values[string(key)] = append([]byte(nil), value...)
		}
		return err
	})
}

// parseKeyValue reads etcd's protobuf message mvccpb.KeyValue.
func parseKeyValue(message []byte) (key, value []byte, err error) {
	const keyField, valueField = 1, 5
	for len(message) > 0 {
		field, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, nil, protowire.ParseError(size)
		}
		// The tags of both fields take one byte.
		switch field {
		case keyField:
			key, _ = protowire.ConsumeBytes(message[1:])
		case valueField:
			value, _ = protowire.ConsumeBytes(message[1:])
		}
		message = message[size:]
	}
	return key, value, nil
}
