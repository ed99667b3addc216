package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kjoin/kjoin/pkg/cluster"
)

func (a *app) doctor() *cobra.Command {
	return withOutput(&cobra.Command{
		Use:   "doctor",
		Short: "Check whether this machine can run clusters",
		Long: `Check the engine, privileged containers, cgroups, inotify limits, memory, disk and
kernel features, and print a fix for each finding. A failure exits 1; a warning does not.`,
	}, a.runDoctor, formatJSON)
}

func (a *app) runDoctor(ctx context.Context, form format) error {
	findings := cluster.Doctor(ctx, a.showProgress())
	a.display.Close()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := a.print(formatFindings(findings, form)); err != nil {
		return err
	}
	if slices.ContainsFunc(findings, func(f cluster.Finding) bool { return f.Level == "failure" }) {
		return exitStatus(exitFailed)
	}
	return nil
}

func formatFindings(findings []cluster.Finding, form format) string {
	if form == formatJSON {
		return jsonArray(findings)
	}
	const indent = "         "
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "%-*s%s: %s\n", len(indent), f.Level, f.Check, strings.ReplaceAll(f.Message, "\n", "\n"+indent))
		if f.Fix != "" {
			fmt.Fprintf(&text, "%sfix: %s\n", indent, f.Fix)
		}
	}
	return text.String()
}
