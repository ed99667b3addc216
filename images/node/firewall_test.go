//go:build linux

package node_test

import (
	"slices"
	"strings"
	"sync"
)

// A firewall stands in for iptables and ip6tables. It keeps rules as text, by names such as "iptables nat OUTPUT".
type firewall struct {
	sandbox *sandbox

	mu     sync.Mutex
	chains map[string][]string
	// lacks is a match or a target that the kernel refuses.
	lacks string
}

func newFirewall(s *sandbox) *firewall {
	f := &firewall{sandbox: s, chains: map[string][]string{}}
	for _, tool := range []string{"iptables", "ip6tables"} {
		s.standIn(tool, func(c call) (string, int) { return f.command(tool, c.args) })
		for _, suffix := range []string{"-restore", "-nft-restore", "-legacy-restore"} {
			s.standIn(tool+suffix, func(c call) (string, int) { return "", f.restore(tool, c) })
		}
	}
	return f
}

func (f *firewall) command(tool string, args []string) (string, int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	table := "filter"
	if args[0] == "-w" {
		args = args[1:]
	}
	if args[0] == "-t" {
		table, args = args[1], args[2:]
	}
	if f.refuses(strings.Join(args, " ")) {
		return "", 1
	}
	return f.apply(tool+" "+table+" ", args)
}

func (f *firewall) restore(tool string, c call) (status int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refuses(c.input) || !strings.HasSuffix(strings.TrimSpace(c.input), "COMMIT") {
		return 1
	}
	var table string
	for line := range strings.Lines(c.input) {
		words := strings.Fields(line)
		switch line[0] {
		case '*':
			table = tool + " " + words[0][1:] + " "
			for chain := range f.chains {
				if strings.HasPrefix(chain, table) && !slices.Contains(c.args, "--noflush") {
					delete(f.chains, chain)
				}
			}
		case ':':
			delete(f.chains, table+words[0][1:])
		case '-':
			f.apply(table, words)
		}
	}
	return 0
}

func (f *firewall) refuses(rules string) bool {
	return f.lacks != "" && strings.Contains(rules, f.lacks)
}

func (f *firewall) apply(table string, words []string) (output string, status int) {
	chain, rule := table+words[1], strings.Join(words[2:], " ")
	rules := f.chains[chain]
	switch words[0] {
	case "-A":
		f.chains[chain] = append(rules, rule)
	case "-I":
		f.chains[chain] = slices.Insert(rules, 0, rule)
	case "-R":
		if len(rules) == 0 || words[2] != "1" {
			return "", 1
		}
		rules[0] = strings.Join(words[3:], " ")
	case "-F", "-X":
		delete(f.chains, chain)
	case "-C":
		if !slices.Contains(rules, rule) {
			return "", 1
		}
	case "-S":
		for _, each := range rules {
			output += "-A " + words[1] + " " + each + "\n"
		}
	case "-N":
	default:
		f.sandbox.t.Errorf("the stand-in for iptables does not know %q", words)
	}
	return output, 0
}

func (f *firewall) lack(feature string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lacks = feature
}

func (f *firewall) set(chain string, rules ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.chains[chain] = rules
}

func (f *firewall) rules(chain string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.chains[chain])
}

func (f *firewall) want(chain string, rules ...string) {
	f.sandbox.t.Helper()
	equal(f.sandbox.t, chain, rules, f.rules(chain))
}
