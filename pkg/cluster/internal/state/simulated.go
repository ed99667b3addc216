package state

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/config"
)

// SimulatedName returns the name of a group's Node with some number.
func (i Identity) SimulatedName(group string, number int) string {
	return fmt.Sprintf("%s-%s-%d", i.Installed().Name, group, number)
}

// SimulatedCount returns how many simulated nodes the cluster should have.
func (r *Record) SimulatedCount() (count int) {
	for _, group := range r.Config.SimulatedNodes {
		count += group.Count
	}
	return count
}

// isSimulated reports whether a name, with or without the cluster's in front, has the form of a simulated node's.
func (r *Record) isSimulated(name string) bool {
	number, err := strconv.Atoi(name[strings.LastIndex(name, "-")+1:])
	return err == nil && slices.ContainsFunc(r.Config.SimulatedNodes, func(group config.SimulatedNodes) bool {
		return slices.Contains([]string{name, r.Installed().Name + "-" + name}, r.SimulatedName(group.Name, number))
	})
}
