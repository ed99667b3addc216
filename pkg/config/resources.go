package config

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// dockerSize matches Docker's sizes, which are powers of 1024. A bare capital
// (2G) is left to Kubernetes, where it is a power of 1000.
var dockerSize = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([kmgt])|(?i:([kmgt])(?:i|b|ib)|b))$`)

// normalizeMemory respells Docker's sizes. To Kubernetes, 512m is half a byte.
func normalizeMemory(text string) string {
	parts := dockerSize.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	if unit := parts[2] + parts[3]; unit != "" {
		return parts[1] + strings.ToUpper(unit) + "i"
	}
	return parts[1]
}

func (r Resources) check(p *problems, at field) {
	// The lower bounds are Docker's. The upper ones keep its units within an int64.
	checkQuantity(p, at.child("cpus"), r.CPUs, "0.01", "100000", "2, 1.5 or 500m")
	checkQuantity(p, at.child("memory"), r.Memory, "6Mi", "1Pi", "2Gi or 512Mi")
}

// shortQuantity rejects values such as 1e999999999, which take minutes to compare.
var shortQuantity = regexp.MustCompile(`^[\d.]{1,24}(?:[A-Za-z]{0,2}|[eE][-+]?\d{1,2})$`)

func checkQuantity(p *problems, at field, text, least, most, examples string) {
	if text == "" {
		return
	}
	if shortQuantity.MatchString(text) {
		if quantity, err := resource.ParseQuantity(text); err == nil {
			if quantity.Cmp(resource.MustParse(least)) < 0 || quantity.Cmp(resource.MustParse(most)) > 0 {
				p.addf(at, "must be between %s and %s, not %s; write it as %s", least, most, text, examples)
			}
			return
		}
	}
	p.addf(at, "%s is not a quantity such as %s", quote(text), examples)
}

var gpuRequest = regexp.MustCompile(`^(?:all|[1-9]\d{0,3}|device=\w[\w:./-]*(?:,\w[\w:./-]*)*)$`)

func normalizeGPUs(text string) string {
	// Docker's flag needs quotes around a list of devices, and people copy them.
	text = canonical(strings.Trim(text, `"`), []string{"all"})
	if text == "0" {
		return ""
	}
	return text
}

func checkGPUs(p *problems, at field, gpus string) {
	if gpus != "" && !gpuRequest.MatchString(gpus) {
		p.addf(at, `must be "all", a count, or a list such as "device=0,1", not %s`, quote(gpus))
	}
}
