package yamldoc

import "go.yaml.in/yaml/v3"

// Entry is one key of a mapping, with its value.
type Entry struct {
	Key   string
	Line  int
	Value *yaml.Node
	// FirstLine, unless 0, is where the same mapping had this key before.
	FirstLine int
}

// Entries lists a mapping's keys, then those that its merge keys (<<) add.
func Entries(mapping *yaml.Node) ([]Entry, []Fault) {
	f := flattener{taken: map[string]bool{}}
	f.add(mapping)
	return f.entries, f.faults
}

type flattener struct {
	entries []Entry
	faults  []Fault
	taken   map[string]bool
}

func (f *flattener) add(mapping *yaml.Node) {
	var merges []*yaml.Node
	lines := map[string]int{}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, line, value := Follow(mapping.Content[i]), mapping.Content[i].Line, mapping.Content[i+1]
		switch {
		case key.Kind != yaml.ScalarNode:
			f.faults = append(f.faults, Fault{line, "a key must be plain text; is this a template that was not filled in?"})
		case key.ShortTag() == "!!merge" && Follow(value).Kind == yaml.SequenceNode:
			merges = append(merges, Follow(value).Content...)
		case key.ShortTag() == "!!merge":
			merges = append(merges, value)
		case lines[key.Value] != 0:
			f.entries = append(f.entries, Entry{key.Value, line, value, lines[key.Value]})
		default:
			lines[key.Value] = line
			if !f.taken[key.Value] {
				f.taken[key.Value] = true
				f.entries = append(f.entries, Entry{Key: key.Value, Line: line, Value: value})
			}
		}
	}
	for _, merge := range merges {
		if Follow(merge).Kind != yaml.MappingNode {
			f.faults = append(f.faults, Fault{merge.Line, "<< takes a mapping or a list of mappings"})
			continue
		}
		f.add(Follow(merge))
	}
}
