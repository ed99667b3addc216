// Package etcd reads and changes the members of a cluster's etcd. It uses the
// JSON gateway through curl in a control plane, which every base has.
package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
)

// Client talks to the member on one control plane.
type Client struct {
	Engine    engine.Engine
	Container string
	// Address is the control plane's primary one.
	Address netip.Addr
	// PKI is kubeadm's certificates folder.
	PKI string
}

// Member is one member of etcd.
type Member struct {
	ID string
	// Name is empty until the member has started.
	Name      string
	PeerURLs  []string
	IsLearner bool
}

// At reports whether the member is at one of some addresses.
func (m Member) At(addresses []netip.Addr) bool {
	return slices.ContainsFunc(m.PeerURLs, func(peer string) bool {
		parsed, err := url.Parse(peer)
		if err != nil {
			return false
		}
		address, err := netip.ParseAddr(parsed.Hostname())
		return err == nil && slices.Contains(addresses, address)
	})
}

type reply struct {
	Members []Member
	Health  string
	// Message is set by the gateway when a call fails, Reason by a failed health check.
	Message, Reason string
}

// curl is the command that requests a path.
func (c Client) curl(path string) []string {
	return []string{
		"curl", "--silent", "--show-error", "--max-time", "4", "--noproxy", "*",
		"--cacert", c.PKI + "/etcd/ca.crt", "--cert", c.PKI + "/etcd/healthcheck-client.crt", "--key", c.PKI + "/etcd/healthcheck-client.key",
		"https://" + netip.AddrPortFrom(c.Address, 2379).String() + path,
	}
}

func (c Client) call(ctx context.Context, path string, more ...string) (reply, error) {
	out, err := engine.Output(ctx, c.Engine, c.Container, append(c.curl(path), more...)...)
	if exit, ok := errors.AsType[*engine.ExitError](err); ok {
		return reply{}, fmt.Errorf("etcd does not answer: %s", exit.Output)
	} else if err != nil {
		return reply{}, err
	}
	var answer reply
	if err := json.Unmarshal(out, &answer); err != nil {
		return reply{}, fmt.Errorf("etcd answered %q", out)
	}
	if answer.Message != "" {
		return reply{}, errors.New(answer.Message)
	}
	return answer, nil
}

// Members lists the members, as this one knows them.
func (c Client) Members(ctx context.Context) ([]Member, error) {
	answer, err := c.call(ctx, "/v3/cluster/member/list", "--data", "{}")
	return answer.Members, err
}

// Check succeeds when the member is part of a quorum.
func (c Client) Check(ctx context.Context) error {
	answer, err := c.call(ctx, "/health")
	if err == nil && answer.Health != "true" {
		return fmt.Errorf("etcd is not healthy: %s", answer.Reason)
	}
	return err
}

// Pause is the time between two tries at a change.
const Pause = 300 * time.Millisecond

// Remove removes the members that match. It keeps trying, because etcd refuses
// a change for some seconds after the last one.
func (c Client) Remove(ctx context.Context, match func(Member) bool) error {
	return retry.Until(ctx, Pause, func() error { return c.TryRemove(ctx, match) })
}

// TryRemove is one try of Remove.
func (c Client) TryRemove(ctx context.Context, match func(Member) bool) error {
	members, err := c.Members(ctx)
	for _, member := range members {
		if err == nil && match(member) {
			_, err = c.call(ctx, "/v3/cluster/member/remove", "--data", fmt.Sprintf(`{"ID":%q}`, member.ID))
		}
	}
	return err
}
