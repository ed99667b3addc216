package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

const referencePath = "../../../../docs/commands.md"

const referenceIntro = `<!-- Generated from cmd/kjoin/internal/cli by "make docs". -->

# Commands

Results go to standard output. Progress goes to standard error, with a line for each stage: live on a terminal, and
plain anywhere else. '-v' prints a line for each step.

| Exit code | Meaning |
|---|---|
| 0 | Done |
| 1 | Failed |
| 2 | Bad usage or config |
| 130 | Interrupted. The first SIGINT, SIGTERM or SIGHUP undoes the work so far; a second exits at once |

A node is named in full ('demo-worker2'), without its cluster ('worker2'), or as 'kubectl' shows it. A full name
selects its cluster, unless '--name' or 'KJOIN_CLUSTER_NAME' has chosen one.

| Variable | Meaning |
|---|---|
| 'KJOIN_CLUSTER_NAME' | The name of the cluster when '--name' is left out. It overrides the name in a config file |
| 'KJOIN_IMAGE_SOURCE' | 'registry' or 'packages'; see [images.md](images.md) |
| 'DOCKER_HOST', 'DOCKER_CONTEXT' | The engine, as for 'docker' |
| 'KUBECONFIG' | The kubeconfig files, as for 'kubectl' |

Every command takes:

`

func TestReferenceIsCurrent(t *testing.T) {
	want := reference()
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	if diff := gocmp.Diff(want, string(got)); diff != "" {
		t.Errorf("docs/commands.md is out of date; run `make docs` (-want +got):\n%s", diff)
	}
}

func reference() string {
	a := app{Program: Program{Getenv: func(string) string { return "" }}, identity: identityOf("kjoin")}
	root := a.root()
	var index, sections strings.Builder
	for _, command := range leaves(root) {
		path := command.CommandPath()
		fmt.Fprintf(&index, "| [`%s`](#%s) | %s |\n", path, strings.ReplaceAll(path, " ", "-"), command.Short)
		fmt.Fprintf(&sections, "\n## %s\n\n%s\n\n%s", path, cmp.Or(command.Long, command.Short+"."),
			fenced("", strings.TrimSuffix(command.UseLine(), " [flags]")+"\n"+command.LocalFlags().FlagUsages()))
		if command.Example != "" {
			fmt.Fprintf(&sections, "\n%s", fenced("sh", strings.ReplaceAll(command.Example, "  kjoin", "kjoin")+"\n"))
		}
	}
	return strings.ReplaceAll(referenceIntro, "'", "`") + fenced("", root.PersistentFlags().FlagUsages()) +
		"\n| Command | What it does |\n|---|---|\n" + index.String() + sections.String()
}

// leaves returns the commands that do something. One section serves every shell's completion.
func leaves(parent *cobra.Command) (found []*cobra.Command) {
	for _, command := range parent.Commands() {
		switch {
		case !command.IsAvailableCommand():
		case command.HasSubCommands() && command.Name() != "completion":
			found = append(found, leaves(command)...)
		default:
			found = append(found, command)
		}
	}
	return found
}

func fenced(language, text string) string { return "```" + language + "\n" + text + "```\n" }
