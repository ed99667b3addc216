package fake

import (
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
)

type member struct {
	etcd.Member
	on *container
}

func (k *cluster) addLearner(c *container) {
	var peers []string
	for _, address := range c.spec.Endpoint.Addresses {
		peers = append(peers, "https://"+netip.AddrPortFrom(address, 2380).String())
	}
	k.members = append(k.members, &member{etcd.Member{ID: c.id, PeerURLs: peers, IsLearner: true}, c})
}

// serves returns why a control plane's etcd member is no part of a quorum.
func (k *cluster) serves(c *container) error {
	if k == nil || !c.up() || !slices.ContainsFunc(k.members, func(m *member) bool { return m.on == c && !m.IsLearner }) {
		return errors.New("connection refused")
	}
	upMinusDown := 0
	for _, m := range k.members {
		if !m.IsLearner {
			upMinusDown += map[bool]int{true: 1, false: -1}[m.on.up()]
		}
	}
	if upMinusDown <= 0 {
		return errors.New("etcdserver: no leader")
	}
	return nil
}

// etcd answers a call of the JSON gateway.
func (k *cluster) etcd(c *container, line string) (string, error) {
	if err := k.serves(c); err != nil {
		return "", err
	}
	if strings.Contains(line, "/member/remove") {
		k.members = slices.DeleteFunc(k.members, func(m *member) bool { return strings.Contains(line, `"`+m.ID+`"`) })
	}
	answer := struct {
		Health  string
		Members []*member
	}{"true", k.members}
	data, err := json.Marshal(answer)
	return string(data), err
}
