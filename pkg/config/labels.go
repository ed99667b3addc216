package config

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// ParseTaint reads a taint as kubectl spells it: "key=value:Effect" or
// "key:Effect". The error is an [*Error].
func ParseTaint(s string) (Taint, error) {
	var found problems
	pair, effect, ok := strings.Cut(s, ":")
	if !ok {
		found.addf("taint", "%s is not of the form key=value:Effect or key:Effect", quote(s))
		return Taint{}, found.err()
	}
	key, value, _ := strings.Cut(pair, "=")
	taint := Taint{Key: key, Value: value, Effect: canonical(effect, taintEffects)}
	taint.check(&found, "taint")
	if err := found.err(); err != nil {
		return Taint{}, err
	}
	return taint, nil
}

func (t Taint) check(p *problems, at field) {
	checkLabelKey(p, at.child("key"), t.Key)
	checkLabelValue(p, at.child("value"), t.Value)
	checkEnum(p, at.child("effect"), t.Effect, taintEffects)
}

func checkTaints(p *problems, at field, taints []Taint) {
	seen := map[Taint]bool{}
	for i, taint := range taints {
		taint.check(p, at.index(i))
		// Kubernetes tells taints apart by key and effect only.
		taint.Value = ""
		if seen[taint] {
			p.addf(at.index(i), "an earlier taint has the same key and effect")
		}
		seen[taint] = true
	}
}

func checkLabels(p *problems, at field, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		checkLabelKey(p, at.key(key), key)
		checkLabelValue(p, at.key(key), labels[key])
	}
}

const labelRule = `up to 63 letters and digits, with "-", "_" or "." between them`

func checkLabelKey(p *problems, at field, key string) {
	if len(validation.IsQualifiedName(key)) > 0 {
		p.addf(at, "%s is not a valid key: use %s, after an optional prefix such as example.com/", quote(key), labelRule)
	}
}

func checkLabelValue(p *problems, at field, value string) {
	if len(validation.IsValidLabelValue(value)) > 0 {
		p.addf(at, "%s is not a valid value: use %s", quote(value), labelRule)
	}
}
