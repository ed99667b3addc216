package node_test

import (
	"testing"

	"github.com/kjoin/kjoin/pkg/node"
)

func TestExitError(t *testing.T) {
	for want, exit := range map[string]*node.ExitError{
		"`false` on a exited with 1":                    {Node: "a", Args: []string{"false"}, Code: 1},
		"`sh -c 'a b' ''` on a exited with 3:\nbroken":  {Node: "a", Args: []string{"sh", "-c", "a b", ""}, Code: 3, Output: "broken"},
		"`gather live 'a b'` on b exited with 2":        {Node: "b", Args: []string{"bash", "-c", "#!/bin/bash\nexit 2", "gather", "live", "a b"}, Code: 2},
		"`bash -c '#!/bin/bash'` on b exited with 2":    {Node: "b", Args: []string{"bash", "-c", "#!/bin/bash"}, Code: 2},
		"`grep -e '#!/bin/sh' file` on b exited with 1": {Node: "b", Args: []string{"grep", "-e", "#!/bin/sh", "file"}, Code: 1},
	} {
		if got := exit.Error(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
