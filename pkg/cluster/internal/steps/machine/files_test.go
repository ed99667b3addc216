package machine

import (
	"bytes"
	"encoding/hex"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func TestDNSQuery(t *testing.T) {
	for domain, want := range map[string]string{"cluster.local": "cluster.local.", "example.test.": "example.test."} {
		escaped, err := dnsQuery(domain)
		if err != nil || !regexp.MustCompile(`^(\\x[0-9a-f]{2})+$`).Match(escaped) {
			t.Fatalf("%s: got %q, %v", domain, escaped, err)
		}
		packet, _ := hex.DecodeString(strings.ReplaceAll(string(escaped), `\x`, ""))
		// The header asks for recursion and disables checking, so none of these four bytes is zero.
		if !bytes.HasPrefix(packet, []byte("kj\x01\x10")) || bytes.Contains(packet, []byte("\n")) {
			t.Errorf("%s: the packet %q has another header, or a newline", domain, packet)
		}
		var message dnsmessage.Message
		if err := message.Unpack(packet); err != nil {
			t.Fatal(err)
		}
		question := dnsmessage.Question{Name: dnsmessage.MustNewName("kube-dns.kube-system.svc." + want), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}
		if len(message.Questions) != 1 || message.Questions[0] != question {
			t.Errorf("%s: the questions are %v", domain, message.Questions)
		}
	}
}

func TestDNSQueryRefusesWhatIsNoDomain(t *testing.T) {
	for _, domain := range []string{"a..b", strings.Repeat("a", 64), strings.Repeat("a.", 128)} {
		if _, err := dnsQuery(domain); err == nil {
			t.Errorf("%q gave no error", domain)
		}
	}
}
