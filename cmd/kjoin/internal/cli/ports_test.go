package cli

import (
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster"
)

func TestPortNotesNameWhatAPortLeadsTo(t *testing.T) {
	port := cluster.Port{ContainerPort: 80, Protocol: "TCP"}
	got := portNotes([]cluster.PublishedPort{
		{Port: port, Address: "a:1"},
		{Port: port, Address: "a:2", Service: "shop/web"},
	})
	if want := "\nThe nodes' port 80/tcp is at a:1.\nThe port 80/tcp of the Service shop/web is at a:2."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
