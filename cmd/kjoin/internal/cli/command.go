package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// group returns a command that only has subcommands. By default, cobra answers
// a mistyped subcommand with the help text and success.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short}
	command.AddCommand(commands...)
	needSubcommand(command)
	return command
}

func needSubcommand(command *cobra.Command) {
	command.Args = cobra.ArbitraryArgs
	command.SuggestionsMinimumDistance = 2
	// Report a mistyped subcommand, not the unknown flags that follow it.
	command.FParseErrWhitelist.UnknownFlags = true
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 {
			return unknownCommand(command, args[0])
		}
		var names []string
		for _, sub := range command.Commands() {
			if sub.IsAvailableCommand() {
				names = append(names, sub.Name())
			}
		}
		return usagef("`%s` needs a command: %s", command.CommandPath(), strings.Join(names, ", "))
	}
}

func unknownCommand(parent *cobra.Command, name string) error {
	hint := ""
	if name == "restart" && !parent.HasParent() {
		// The nearest spelling is restore, which discards the cluster's state.
		hint = `; run "stop" and then "start"`
	} else if similar := parent.SuggestionsFor(name); len(similar) > 0 {
		hint = `; did you mean "` + strings.Join(similar, `" or "`) + `"?`
	}
	return usagef("`%s` has no command %q%s", parent.CommandPath(), name, hint)
}

// addBuiltins adds cobra's help and completion commands, and makes them reject unknown arguments.
func addBuiltins(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "completion":
			command.Use, command.Short = "completion bash|zsh|fish|powershell", "Print a shell's completion script"
			command.Long = "Print a script that completes commands, flags, and the names of clusters and nodes.\n" +
				"Each shell's own --help says where it goes."
			needSubcommand(command)
			for _, shell := range command.Commands() {
				shell.Args = noArgs
			}
		case "help":
			command.Args = func(_ *cobra.Command, args []string) error {
				if found, rest, _ := root.Find(args); len(rest) > 0 {
					return unknownCommand(found, rest[0])
				}
				return nil
			}
		}
	}
}

// runE adapts a run function to cobra.
func runE(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error { return run(command.Context(), args) }
}

func noArgs(command *cobra.Command, args []string) error { return atMost(0)(command, args) }

func atMost(count int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) <= count:
			return nil
		case command.Flags().Lookup("name") != nil:
			return usagef("unexpected argument %q; a cluster is named with --name", args[count])
		}
		return usagef("unexpected argument %q", args[count])
	}
}

// atLeastOne requires arguments, none of them empty.
func atLeastOne(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 || slices.Contains(args, "") {
			return usagef("name %s", what)
		}
		return nil
	}
}

// namesOrAll requires either arguments or the flag --all, whose value is in all.
func namesOrAll(what string, all *bool) cobra.PositionalArgs {
	return func(command *cobra.Command, names []string) error {
		if !*all {
			return atLeastOne(what+", or pass --all")(command, names)
		}
		if len(names) > 0 {
			return usagef("give either names or --all")
		}
		return nil
	}
}

// examples lays out command lines for a help text.
func (p identity) examples(lines ...string) string {
	prefix := "  " + p.program + " "
	return prefix + strings.Join(lines, "\n"+prefix)
}
