// Package upstream holds what kjoin must know of the newest kubelet and kube-proxy. Importing
// their modules would raise the Kubernetes modules of every program that imports kjoin.
package upstream

//go:generate sh -c "go -C ../../../../hack/fields run . >generated.tmp && mv generated.tmp generated.go"

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TimeOrMetaDuration is a duration that is written as a string, or as a number of nanoseconds.
type TimeOrMetaDuration metav1.Duration

// UnmarshalJSON implements json.Unmarshaler.
func (d *TimeOrMetaDuration) UnmarshalJSON(data []byte) error {
	if strings.HasPrefix(string(data), `"`) {
		return json.Unmarshal(data, (*metav1.Duration)(d))
	}
	var nanoseconds time.Duration
	if err := json.Unmarshal(data, &nanoseconds); err != nil {
		return fmt.Errorf("invalid duration %q: %w", data, err)
	}
	d.Duration = nanoseconds
	return nil
}

// IsKubeletLabel reports whether a label is one of Kubernetes' own that a kubelet may set on its Node.
func IsKubeletLabel(label string) bool {
	domain, _, prefixed := strings.Cut(label, "/")
	within := func(allowed string) bool { return strings.HasSuffix("."+domain, "."+allowed) }
	return slices.Contains(kubeletLabels, label) || prefixed && slices.ContainsFunc(kubeletLabelDomains, within)
}
