package cli

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/config"
)

// expandBareVerbosity rewrites a bare -v as -v=1. A pflag value can be optional or
// in the next argument but not both, and kind's users write `-v 3`.
func expandBareVerbosity(args []string) []string {
	// Never nil, which cobra would replace with os.Args.
	expanded := append([]string{}, args...)
	for i, arg := range args {
		if arg == "--" {
			break
		}
		if arg == "-v" && (i+1 == len(args) || !isNumber(args[i+1])) {
			expanded[i] = "-v=1"
		}
	}
	return expanded
}

func isNumber(text string) bool {
	_, err := strconv.Atoi(text)
	return err == nil
}

// waitFlag is --wait. Its zero value selects package cluster's default timeout.
type waitFlag struct {
	limit time.Duration
	// none is set by --wait 0.
	none bool
}

func (w *waitFlag) add(command *cobra.Command, usage string) {
	command.Flags().Var(w, "wait", usage)
}

// checkNotZero is for a command that has no point at which it could return early.
func (w *waitFlag) checkNotZero() error {
	if w.none {
		return usagef("--wait must be more than 0 for this command")
	}
	return nil
}

func (w *waitFlag) Set(text string) error {
	limit, err := time.ParseDuration(text)
	if err != nil || limit < 0 {
		return errors.New("write a duration such as 90s or 5m")
	}
	w.limit, w.none = limit, limit == 0
	return nil
}

func (w *waitFlag) String() string {
	if *w == (waitFlag{}) {
		return "5m"
	}
	return w.limit.String()
}

func (*waitFlag) Type() string { return "DURATION" }

// choiceFlag is a flag that takes one of a few words.
type choiceFlag[T ~string] struct {
	value   *T
	choices []string
}

func addChoice[T ~string](command *cobra.Command, value *T, name, shorthand, usage string, choices ...T) {
	flag := choiceFlag[T]{value: value}
	for _, choice := range choices {
		flag.choices = append(flag.choices, string(choice))
	}
	command.Flags().VarP(flag, name, shorthand, usage+": "+strings.Join(flag.choices, " or "))
	completeFlag(command, name, cobra.FixedCompletions(flag.choices, cobra.ShellCompDirectiveNoFileComp))
}

func (f choiceFlag[T]) Set(text string) error {
	text = strings.ToLower(text)
	if !slices.Contains(f.choices, text) {
		return errors.New("use " + strings.Join(f.choices, " or "))
	}
	*f.value = T(text)
	return nil
}

func (f choiceFlag[T]) String() string { return string(*f.value) }
func (choiceFlag[T]) Type() string     { return "WORD" }

func addKubeconfig(command *cobra.Command, path *string) {
	command.Flags().StringVar(path, "kubeconfig", "", "the kubeconfig `FILE` to change, instead of $KUBECONFIG or ~/.kube/config")
	completeFlag(command, "kubeconfig", completeFiles)
}

func addConfig(command *cobra.Command, path *string) {
	command.Flags().StringVar(path, "config", "", "a config `FILE`, kind's or kjoin's; - is standard input")
	completeFlag(command, "config", completeFiles)
}

func addLogDir(command *cobra.Command, path *string) {
	command.Flags().StringVar(path, "log-dir", "", "the `DIR` that gets the logs on failure (default kjoin-NAME-logs)")
	completeFlag(command, "log-dir", completeFolders)
}

// listFlag may be repeated, and takes values with commas between. pflag's StringSlice
// reads its argument as CSV, and so drops all that follows a line break.
type listFlag []string

func (l *listFlag) Set(text string) error {
	if text != "" {
		*l = append(*l, strings.Split(text, ",")...)
	}
	return nil
}

func (l *listFlag) String() string { return strings.Join(*l, ",") }
func (*listFlag) Type() string     { return "LIST" }

func checkRange(flag string, value, least, most int) error {
	if value < least || value > most {
		return usagef("--%s must be from %d to %d, not %d", flag, least, most, value)
	}
	return nil
}

func checkImageFlags(image, version string) error {
	return errors.Join(
		checkNodeFlag("image", config.Node{Image: image}),
		checkFlag("kubernetes-version", config.Cluster{KubernetesVersion: version}))
}

func checkNodeFlag(flag string, node config.Node) error {
	return checkFlag(flag, config.Cluster{Nodes: []config.Node{node}})
}

// checkFlag validates a config that holds nothing but one flag's value. The
// problem is then reported once, by the flag's name, and not for each node.
func checkFlag(flag string, cfg config.Cluster) error {
	_, _, err := cfg.Resolve()
	return asFlagError(flag, err)
}

// asFlagError turns a config validation error into a usage error that names the flag.
func asFlagError(flag string, err error) error {
	if invalid, ok := errors.AsType[*config.Error](err); ok {
		return usagef("--%s: %s", flag, invalid.Problems[0].Message)
	}
	return err
}
