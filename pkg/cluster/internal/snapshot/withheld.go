package snapshot

import "github.com/kjoin/kjoin/pkg/internal/nodefs"

// withheld are the files of a node that a snapshot leaves out, because they may hold credentials of the host.
// A restore writes them anew.
var withheld = []string{nodefs.Record}
