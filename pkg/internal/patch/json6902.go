package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/kjoin/kjoin/pkg/internal/yamldoc"
)

// Operation is one step of a JSON 6902 patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	From  string `json:"from"`
	Value Value  `json:"value"`
}

// ParseJSON6902 returns the operations of a JSON 6902 patch in YAML or JSON.
func ParseJSON6902(text string) ([]Operation, error) {
	// JSON is not quite YAML: it allows tab indents and the escape \/.
	data := []byte(text)
	if !json.Valid(data) {
		var err error
		if data, err = yamlToJSON(text, new(yamldoc.Budget)); err != nil {
			return nil, err
		}
	}
	steps, err := decode[[]Object](data)
	if err != nil {
		return nil, errors.New("want a list of operations, each with op and path")
	}
	operations := make([]Operation, len(steps))
	for i, step := range steps {
		if operations[i], err = newOperation(step); err != nil {
			return nil, fmt.Errorf("operation %d: %w", i+1, err)
		}
	}
	return operations, nil
}

func newOperation(step Object) (Operation, error) {
	op := Get[string](step, "op")
	pointers := []string{"path"}
	switch op {
	case "add", "replace":
		if _, ok := step["value"]; !ok {
			return Operation{}, fmt.Errorf("%s needs a value", op)
		}
	case "move", "copy":
		pointers = append(pointers, "from")
	case "remove", "test":
	default:
		return Operation{}, fmt.Errorf("op is %q; want add, remove, replace, move, copy or test", op)
	}
	for _, key := range pointers {
		pointer, ok := step[key].(string)
		if !ok || pointer != "" && pointer[0] != '/' {
			return Operation{}, fmt.Errorf("%s needs a %s that starts with /", op, key)
		}
	}
	if tooDeep(step["value"], maxDepth) {
		return Operation{}, errTooDeep
	}
	return Operation{Op: op, Path: Get[string](step, "path"), From: Get[string](step, "from"), Value: step["value"]}, nil
}

// Apply returns target after the operations. It does not change target.
func Apply(target Object, operations ...Operation) (_ Object, err error) {
	for i, o := range operations {
		if target, err = o.apply(target); err != nil {
			return nil, fmt.Errorf("operation %d: %s %s: %w", i+1, o.Op, o.Path, err)
		}
	}
	return target, nil
}

func (o Operation) apply(target Object) (Object, error) {
	steps, stepsErr := Convert[jsonpatch.Patch]([]Operation{o})
	before, err := json.Marshal(target)
	if err := errors.Join(stepsErr, err); err != nil {
		return nil, err
	}
	after, err := applySafely(steps, before)
	switch {
	case errors.Is(err, jsonpatch.ErrMissing):
		return nil, errors.New("the document has no such path")
	case errors.Is(err, jsonpatch.ErrTestFailed):
		return nil, errors.New("the document has another value there")
	case err != nil:
		return nil, err
	case len(after) > maxBytes:
		// Each copy can double the document.
		return nil, errors.New("the document grows too large")
	}
	result, err := decode[Object](after)
	if err != nil || result == nil {
		return nil, errors.New("the document must stay a mapping")
	}
	if tooDeep(result, maxDepth) {
		return nil, errTooDeep
	}
	return result, nil
}

// applySafely recovers from a panic of evanphx/json-patch v5.9.11 on some
// nulls, such as a "test" operation on a list that holds one.
func applySafely(steps jsonpatch.Patch, before []byte) (after []byte, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("a null there is not supported")
		}
	}()
	return steps.Apply(before)
}

func tooDeep(value Value, levels int) bool {
	if levels < 0 {
		return true
	}
	switch value := value.(type) {
	case Object:
		for _, child := range value {
			if tooDeep(child, levels-1) {
				return true
			}
		}
	case List:
		return slices.ContainsFunc(value, func(child Value) bool { return tooDeep(child, levels-1) })
	}
	return false
}
