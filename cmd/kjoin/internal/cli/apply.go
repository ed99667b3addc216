package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
)

type applyOptions struct {
	cluster.ApplyOptions
	name nameFlag
	file string
	wait waitFlag
}

func (a *app) apply() *cobra.Command {
	var o applyOptions
	command := &cobra.Command{
		Use:   "cluster",
		Short: "Make a cluster match a config file",
		Long: `Make a cluster match a config file with the least that works, and create it if it is absent.
Its objects, volumes, loaded images, addresses and kubeconfigs stay. Settings that break the
cluster are undone. If the command is killed, run it again.`,
		Example: a.examples("apply cluster --config cluster.yaml --dry-run", "apply cluster --config cluster.yaml"),
		Args:    noArgs,
		RunE:    runE(func(ctx context.Context, _ []string) error { return a.runApply(ctx, &o) }),
	}
	flags := command.Flags()
	flags.SortFlags = false
	addConfig(command, &o.file)
	a.addName(command, &o.name)
	flags.BoolVar(&o.DryRun, "dry-run", false, "print the changes, and make none")
	flags.BoolVar(&o.Force, "force", false, "accept the loss of data")
	o.wait.add(command, "how long each step may take")
	flags.BoolVar(&a.asKind, "as-kind", false, "if the cluster is absent, make it as kind would")
	addKubeconfig(command, &o.Kubeconfig)
	addLogDir(command, &o.LogDir)
	return group("apply", "Change a running cluster to match a config file", command)
}

func (a *app) runApply(ctx context.Context, o *applyOptions) error {
	if o.file == "" {
		return usagef("--config is required; `%s get config` prints a cluster's own", a.program)
	}
	if err := o.wait.checkNotZero(); err != nil {
		return err
	}
	cfg, err := a.readConfig(ctx, o.file, &o.name)
	if err != nil {
		return err
	}
	o.Wait = o.wait.limit
	var applied cluster.Applied
	var info cluster.Info
	var ports []cluster.PublishedPort
	err = a.withProvider(ctx, func(provider *cluster.Provider) (err error) {
		if applied, err = provider.Apply(ctx, cfg, o.ApplyOptions); err != nil || o.DryRun || len(applied.Changes) == 0 {
			return err
		}
		info, ports, err = describeMade(ctx, applied.Cluster, true)
		return err
	})
	switch {
	case o.DryRun && len(applied.Changes) > 0:
		return cmp.Or(a.print(lines(applied.Changes)), err)
	case err != nil:
		return err
	case len(applied.Changes) == 0:
		a.notef("The cluster %q matches the config. Nothing has changed.", cfg.Name)
	case applied.Created:
		a.notef("%s", nextSteps(info, a.display.Elapsed(), o.Kubeconfig)+portNotes(ports))
	default:
		a.notef("The cluster %q matches the config after %s.%s", cfg.Name, a.display.Elapsed(), registryNote(info)+portNotes(ports))
	}
	return nil
}

func (a *app) getConfig() *cobra.Command {
	var name nameFlag
	command := &cobra.Command{
		Use:   "config",
		Short: "Print a cluster as a config file",
		Long: `Print a cluster as a file for ` + "`create cluster` and `apply cluster`" + `, with the nodes and ports
that it has now. The file has no defaults and no secrets.`,
		Example: a.examples("get config > cluster.yaml"),
		Args:    noArgs,
		RunE: runE(func(ctx context.Context, _ []string) error {
			return a.printLines(ctx, name.cluster(), func(c *cluster.Cluster) ([]string, error) {
				cfg, err := c.Config(ctx)
				if err != nil {
					return nil, err
				}
				text, err := formatConfig(cfg)
				return []string{strings.TrimSuffix(text, "\n")}, err
			})
		}),
	}
	a.addName(command, &name)
	return command
}

// formatConfig writes YAML with the fields in the order of their type, and each patch as a block.
func formatConfig(cfg *config.Cluster) (string, error) {
	data, err := json.Marshal(cfg)
	if err != nil {
		return "", err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return "", err
	}
	dropStyle(&document)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(&document), encoder.Close())
	return text.String(), err
}

func dropStyle(n *yaml.Node) {
	n.Style = 0
	for _, child := range n.Content {
		dropStyle(child)
	}
}
