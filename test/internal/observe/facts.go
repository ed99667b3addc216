package observe

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"sigs.k8s.io/yaml"
)

// Facts are an Observation as values by key. A key is a path, and a thing that has parts
// has the value Present. Two clusters that were made in the same way have equal Facts.
type Facts map[string]string

// The values of a thing that has no other, and of a key that Facts lack.
const (
	Present = "present"
	Absent  = "absent"
)

// tree is a document of any shape: a map, a list or a scalar.
type tree = any

// Facts reads the sections.
func (o Observation) Facts() (Facts, error) {
	facts := Facts{}
	for _, section := range o.Sections {
		if err := facts.addSection(section); err != nil {
			return nil, fmt.Errorf("the section %s: %w", section.Name, err)
		}
	}
	return facts.withAliases(o.Aliases), nil
}

func (f Facts) addSection(section Section) error {
	name, text := section.Name, []byte(section.Text)
	var document tree
	switch section.Format {
	case Table:
		for line := range strings.Lines(section.Text) {
			if key, value, ok := strings.Cut(line, "\t"); ok {
				f[name+"/"+strings.Trim(key, "/:")] = strings.TrimSpace(value)
			}
		}
	case Set:
		for line := range strings.Lines(section.Text) {
			f.addItem(name, strings.TrimSpace(line))
		}
	case YAML:
		err := yaml.Unmarshal(text, &document)
		f.addTree(name, document)
		return err
	case TOML:
		err := toml.Unmarshal(text, &document)
		f.addTree(name, document)
		return err
	case Objects:
		return f.addObjects(name, text)
	case Certificate:
		return f.addCertificates(name, text)
	case Kubeconfig:
		return f.addKubeconfig(name, text)
	default:
		return fmt.Errorf("unknown format %q", section.Format)
	}
	return nil
}

// addItem adds one of a set. A flag or a variable is keyed by its name.
func (f Facts) addItem(set, item string) {
	if name, value, ok := strings.Cut(item, "="); ok {
		f[set+"/"+name] = value
	} else if item != "" {
		f[set+"/"+item] = Present
	}
}

func (f Facts) addTree(key string, value tree) {
	switch value := value.(type) {
	case nil:
	case map[string]tree:
		f[key] = Present
		for name, child := range value {
			f.addTree(key+"/"+name, child)
		}
	case []tree:
		for i, item := range value {
			if text, ok := item.(string); ok {
				f.addItem(key, text)
			} else {
				f.addTree(key+"/"+nameOf(item, i), item)
			}
		}
	default:
		f[key] = fmt.Sprint(value)
	}
}

// nameOf returns what tells an item from the others of its list, so that their order does not count.
func nameOf(item tree, index int) string {
	fields, _ := item.(map[string]tree)
	for _, field := range []string{"name", "key", "type"} {
		if name, ok := fields[field].(string); ok {
			return name
		}
	}
	return fmt.Sprint(index)
}

var (
	address = regexp.MustCompile(`\b\d+\.\d+\.\d+\.\d+\b`)
	// hostPort is a port that a tool has picked, and unixTime is in the names of self-signed certificates.
	hostPort = regexp.MustCompile(`^(https://127\.0\.0\.1):[2-6]\d{4}$`)
	unixTime = regexp.MustCompile(`@\d{10}\b`)
)

func (f Facts) withAliases(aliases map[string]string) Facts {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(aliases)), address.MatchString)
	replace := func(text string) string {
		for _, name := range names {
			text = strings.ReplaceAll(text, name, aliases[name])
		}
		// One address may be the start of another.
		text = address.ReplaceAllStringFunc(text, func(found string) string {
			if alias, ok := aliases[found]; ok {
				return alias
			}
			return found
		})
		return unixTime.ReplaceAllString(hostPort.ReplaceAllString(text, "$1:PORT"), "@TIME")
	}
	replaced := Facts{}
	for key, value := range f {
		replaced[replace(key)] = replace(value)
	}
	return replaced
}
