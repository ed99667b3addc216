package network

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Docker takes these bytes off the MTU of an overlay network.
const vxlanOverhead, encryptionOverhead = 50, 26

// IsEncrypted reports whether a resolved or stored config has an encrypted overlay.
// The stored config of an older cluster is silent if it has none.
func IsEncrypted(networking config.Networking) bool {
	return networking.OverlayEncrypted != nil && *networking.OverlayEncrypted
}

// Restore makes a cluster's networks again if they are gone, and reports whether it made the first.
// `docker network prune` removes a network on which nothing runs.
func Restore(ctx context.Context, e Engine, record *state.Record) (bool, error) {
	made, err := restoreFirst(ctx, e, record)
	if err != nil || record.Network.Second == "" {
		return made, err
	}
	return made, RestoreSecond(ctx, e, record.Network, record.Ranges)
}

// RestoreSecond makes a cluster's second network, on any free subnet, unless it exists.
func RestoreSecond(ctx context.Context, e Engine, placed state.Network, ranges state.Ranges) error {
	host, err := e.Info(ctx)
	if err != nil {
		return err
	}
	p := Placement{Engine: e, Host: host, Ranges: ranges, Networking: config.Networking{IPFamily: config.IPv4}}
	if _, err := p.createNetwork(ctx, placed.Second, SharedBits, nil); !errors.Is(err, errNameTaken) {
		return err
	}
	return nil
}

func restoreFirst(ctx context.Context, e Engine, record *state.Record) (bool, error) {
	wanted := engine.Network{Name: record.Network.Name, MTU: record.Network.MTU}
	if record.Network.Overlay {
		// The stored MTU is what is left after the overlay's own headers.
		wanted.Overlay, wanted.Encrypted = true, IsEncrypted(record.Config.Networking)
		if wanted.MTU += vxlanOverhead; wanted.Encrypted {
			wanted.MTU += encryptionOverhead
		}
	}
	// A shared network belongs to no cluster.
	if wanted.Name == "kjoin-"+record.Name {
		wanted.Labels = record.Labels()
	}
	for _, block := range record.Network.Blocks {
		subnet := Divide(block.Subnet)
		subnet.Gateway = block.Gateway
		wanted.Subnets = append(wanted.Subnets, subnet)
	}
	if exists, err := checkRoom(ctx, e, wanted); exists || err != nil {
		return false, err
	}
	_, err := e.CreateNetwork(ctx, wanted)
	if errors.Is(err, engine.ErrConflict) {
		// Another cluster of a shared network may have been quicker.
		if exists, err := checkRoom(ctx, e, wanted); exists || err != nil {
			return false, err
		}
	}
	return err == nil, err
}

// checkRoom reports whether a network exists, and fails if another is in its way.
func checkRoom(ctx context.Context, e Engine, wanted engine.Network) (exists bool, err error) {
	networks, err := e.Networks(ctx)
	if err != nil {
		return false, err
	}
	exists = slices.ContainsFunc(networks, func(other engine.Network) bool { return other.Name == wanted.Name })
	for _, other := range networks {
		for _, subnet := range wanted.Subnets {
			same := func(s engine.Subnet) bool { return s.Prefix == subnet.Prefix }
			overlaps := func(s engine.Subnet) bool { return s.Prefix.Overlaps(subnet.Prefix) }
			switch {
			case other.Name == wanted.Name && !slices.ContainsFunc(other.Subnets, same):
				err = failure.Errorf(failure.ErrRefused, "the network %s was made again without the subnet %s, in which the nodes have their addresses", other.Name, subnet.Prefix)
			case !exists && slices.ContainsFunc(other.Subnets, overlaps):
				err = failure.Errorf(failure.ErrRefused, "the network %s is gone, and the network %s has taken its subnet %s", wanted.Name, other.Name, subnet.Prefix)
			default:
				continue
			}
			return exists, failure.WithFix(err, fmt.Sprintf("run `docker network rm %s`, and try again", other.Name))
		}
	}
	return exists, nil
}
