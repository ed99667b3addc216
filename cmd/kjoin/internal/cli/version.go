package cli

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Long:  "Print the version, with the Go release and the platform. With -q, print only its number.",
		Args:  noArgs,
		RunE:  runE(a.runVersion),
	}
}

func (a *app) runVersion(context.Context, []string) error {
	if a.quiet {
		return a.print(a.shortVersion() + "\n")
	}
	line := fmt.Sprintf("%s v%s %s %s/%s", a.program, a.shortVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if a.kind {
		// Tools parse the second word as kind's version, so kjoin's version goes last.
		line += " (kjoin v" + a.kjoinVersion() + ")"
	}
	return a.print(line + "\n")
}

// shortVersion returns the version without a "v". In kind mode that is kindVersion.
func (a *app) shortVersion() string {
	if a.kind {
		return kindVersion
	}
	return a.kjoinVersion()
}

func (a *app) kjoinVersion() string {
	if a.Version != "" {
		return strings.TrimPrefix(a.Version, "v")
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-devel"
}
