package kubeadm

import (
	"fmt"
	"slices"
)

// applyPatches applies the cluster's patches and then the node's.
func (r *renderer) applyPatches() error {
	shared, err := readScope(r.Cluster.KubeadmConfigPatches, r.Cluster.KubeadmConfigPatchesJSON6902, "")
	if err != nil {
		return err
	}
	own, err := readScope(r.Node.KubeadmConfigPatches, r.Node.KubeadmConfigPatchesJSON6902, r.NodeName)
	if err != nil {
		return err
	}
	for _, d := range r.documents {
		// No patch is to be blamed for a field that was there before it.
		r.reviewFields(d, r.release.patchVersion(d.kind))
	}
	for _, s := range []scope{shared, own} {
		for _, c := range s.changes {
			if reason := r.mismatch(c, s); reason != "" {
				r.warnf("%s has no effect: %s", c.name, reason)
			} else if d := r.document(c.kind); d != nil {
				if err := r.apply(d, c); err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
			}
		}
	}
	for _, d := range r.documents {
		if d.broken != nil {
			return d.broken
		}
	}
	return nil
}

func (r *renderer) apply(d *document, c change) error {
	version := r.versionOf(c)
	var err error
	if c.fields != nil {
		err = r.merge(d, c, version)
	} else {
		err = operate(d, c, version)
	}
	if err != nil {
		return err
	}
	for _, problem := range r.reviewFields(d, version) {
		r.warnf("%s: %s", c.name, problem)
	}
	if err := checkTypes(d); err == nil {
		d.broken = nil
	} else if d.broken == nil {
		d.broken = fmt.Errorf("%s: %w", c.name, err)
	}
	return nil
}

// versionOf returns the API version whose fields a change may set.
func (r *renderer) versionOf(c change) string {
	switch {
	case c.apiVersion != "":
		return c.apiVersion
	case c.argForm() == listForm:
		// It was written for v1beta4.
		return r.release.outputVersion(c.kind)
	default:
		return r.release.patchVersion(c.kind)
	}
}

func (r *renderer) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.out.Warnings, warning) {
		r.out.Warnings = append(r.out.Warnings, warning)
	}
}
