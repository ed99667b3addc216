package printed

import "testing"

func TestDryRunObjects(t *testing.T) {
	const printed = `[dryrun] Would perform action GET on resource "configmaps" in API group "core/v1"
[dryrun] Attached object:
	kind: ConfigMap
	data:
	  a: b
[dryrun] Attached object:
	kind: Service
[addons] Applied essential addon: CoreDNS
`
	if got, want := string(dryRunObjects([]byte(printed))), "---\nkind: ConfigMap\ndata:\n  a: b\n---\nkind: Service\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
