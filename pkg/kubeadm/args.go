package kubeadm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// arg is a command-line flag, named without its dashes.
type arg struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// unset marks a null or missing value, which removes the argument.
	unset bool
}

// args may hold a name more than once.
type args []arg

// The paths of the fields that hold arguments.
var (
	apiServerArgs  = []string{"apiServer", "extraArgs"}
	controllerArgs = []string{"controllerManager", "extraArgs"}
	schedulerArgs  = []string{"scheduler", "extraArgs"}
	etcdArgs       = []string{"etcd", "local", "extraArgs"}
	kubeletArgs    = []string{"nodeRegistration", "kubeletExtraArgs"}

	argPaths = map[string][][]string{
		clusterKind: {apiServerArgs, controllerArgs, schedulerArgs, etcdArgs},
		initKind:    {kubeletArgs},
		joinKind:    {kubeletArgs},
	}
)

// readArgs reads arguments in either form: v1beta3's map or v1beta4's list.
func readArgs(value patch.Value) (args, error) {
	var items patch.List
	switch value := value.(type) {
	case nil:
	case patch.List:
		items = value
	case patch.Object:
		for _, name := range patch.Keys(value) {
			items = append(items, patch.Object{"name": name, "value": value[name]})
		}
	default:
		return nil, errors.New("want a map, or a list of name and value")
	}
	read := make(args, len(items))
	for i, item := range items {
		fields, _ := item.(patch.Object)
		var err error
		if read[i], err = readArg(fields); err != nil {
			return nil, err
		}
	}
	return read, nil
}

// readArg converts a number or a boolean to a string, since kubeadm refuses both.
func readArg(fields patch.Object) (arg, error) {
	read := arg{Name: patch.Get[string](fields, "name")}
	if read.Name == "" {
		return arg{}, errors.New("each argument needs a name and a value")
	}
	for _, key := range patch.Keys(fields) {
		if key != "name" && key != "value" {
			return arg{}, fmt.Errorf("%s has the field %q; want only name and value", read.Name, key)
		}
	}
	switch value := fields["value"].(type) {
	case nil:
		read.unset = true
	case float64:
		read.Value = strconv.FormatFloat(value, 'f', -1, 64)
	case string, int64, bool:
		read.Value = fmt.Sprint(value)
	default:
		return arg{}, fmt.Errorf("the value of %s must be a string", read.Name)
	}
	return read, nil
}

// get returns the last value of name, which is the one that counts.
func (a args) get(name string) (string, bool) {
	for _, each := range slices.Backward(a) {
		if each.Name == name {
			return each.Value, true
		}
	}
	return "", false
}

// set replaces all arguments of that name with one, at the position of the first, or appends it.
func (a args) set(name, value string) args {
	at := slices.IndexFunc(a, func(each arg) bool { return each.Name == name })
	if at < 0 {
		at = len(a)
	}
	return slices.Insert(a.without(name), at, arg{Name: name, Value: value})
}

func (a args) without(name string) args {
	return slices.DeleteFunc(slices.Clone(a), func(each arg) bool { return each.Name == name })
}

func (a args) asList() patch.List {
	list := patch.List{}
	for _, each := range a {
		list = append(list, patch.Object{"name": each.Name, "value": each.Value})
	}
	return list
}

func (a args) asMap() patch.Object {
	object := patch.Object{}
	for _, each := range a {
		object[each.Name] = each.Value
	}
	return object
}

// reorderedAs restores the order and the duplicates of before, which a lost
// when it was converted to a map.
func (a args) reorderedAs(before args) args {
	result := slices.DeleteFunc(slices.Clone(before), func(each arg) bool {
		_, kept := a.get(each.Name)
		return !kept
	})
	for _, each := range a {
		if value, ok := result.get(each.Name); !ok || value != each.Value {
			result = result.set(each.Name, each.Value)
		}
	}
	return result
}
