package observe

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Difference is a key whose value differs between two Facts.
type Difference struct{ Key, First, Second string }

// Compare returns the differences, by key. A thing that one side lacks is one difference, whatever its parts.
func Compare(first, second Facts) (differences []Difference) {
	both := maps.Clone(first)
	maps.Copy(both, second)
	var lacking []string
	for _, key := range slices.Sorted(maps.Keys(both)) {
		a, b := first.value(key), second.value(key)
		if a == b ||
			slices.ContainsFunc(lacking, func(whole string) bool { return strings.HasPrefix(key, whole+"/") }) {
			continue
		}
		if a == Absent || b == Absent {
			lacking = append(lacking, key)
		}
		differences = append(differences, Difference{key, a, b})
	}
	return differences
}

func (f Facts) value(key string) string {
	if value, ok := f[key]; ok {
		return value
	}
	return Absent
}

// Explain returns the differences whose keys match none of some patterns, and the patterns that
// match none. In a pattern, * is any text and {a,b} is either word.
func Explain(differences []Difference, patterns []string) (unlisted []Difference, unused []string) {
	unlisted = slices.Clone(differences)
	for _, pattern := range patterns {
		expression := compile(pattern)
		matches := func(difference Difference) bool { return expression.MatchString(difference.Key) }
		if !slices.ContainsFunc(differences, matches) {
			unused = append(unused, pattern)
		}
		unlisted = slices.DeleteFunc(unlisted, matches)
	}
	return unlisted, unused
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\{`, "(", `\}`, ")", ",", "|")

func compile(pattern string) *regexp.Regexp {
	return regexp.MustCompile("^(" + wildcards.Replace(regexp.QuoteMeta(pattern)) + ")$")
}
