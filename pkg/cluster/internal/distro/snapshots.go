package distro

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// MovedFiles returns those of some text files in a node that hold an old address, with the new one.
func MovedFiles(ctx context.Context, n node.Node, move network.Move, paths ...string) (files []node.File, err error) {
	for _, path := range paths {
		text, err := n.ReadFile(ctx, path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if moved := move.Apply(text); !bytes.Equal(moved, text) {
			files = append(files, node.File{Path: path, Mode: 0o600, Data: moved})
		}
	}
	return files, nil
}

// ReaddressEtcd waits for the only member of etcd, and removes the control plane's old address from its data.
func (d Distribution) ReaddressEtcd(ctx context.Context, controlPlane state.Container, move network.Move) error {
	// The API's Service leads to each address that has a lease here, and the old one's lasts 15 s more.
	var leases []string
	for old, now := range move {
		if address, err := netip.ParseAddr(now); err == nil && slices.Contains(controlPlane.Addresses, address) && old != now {
			leases = append(leases, "/registry/masterleases/"+old)
		}
	}
	return d.Etcd(controlPlane).Readdress(ctx, leases)
}

// CheckSelfContained refuses nodes whose state is not all in their own files and volumes, which a snapshot holds.
func (d Distribution) CheckSelfContained(nodes []machine.Spec) error {
	refuse := func(format string, args ...any) error {
		return failure.Errorf(failure.ErrRefused, "a snapshot could not hold all of the cluster's state: "+format, args...)
	}
	if !d.HasLocalEtcd() {
		return refuse("its etcd is external")
	}
	facts, err := d.CreationFacts()
	if err != nil {
		return err
	}
	for _, n := range nodes {
		mounts := n.WritableMounts()
		if where := facts.Storage.VolatileEtcd(mounts); where != "" && n.IsControlPlane() {
			return refuse("etcd keeps its data in %s", where)
		}
		for _, private := range facts.Storage.PrivatePaths(n.IsControlPlane()) {
			// A restored node needs no sockets and no logs.
			if onHost, target := mounts.Locate(private.Path); onHost != "" && private.Writer && !nodefs.InMemory(private.Path) && !nodefs.Within(target, "/var/log") {
				return refuse("%s mounts %s from the host, which holds %s", n.Name, target, private.Holds)
			}
		}
	}
	return nil
}
