package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/alessio/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
)

type createOptions struct {
	cluster.CreateOptions
	name            nameFlag
	file, snapshot  string
	overrides       overrides
	wait            waitFlag
	dryRun, timings bool
}

func (a *app) create() *cobra.Command {
	var o createOptions
	command := &cobra.Command{
		Use:   "cluster",
		Short: "Create a cluster",
		Long: `Create a cluster, and return when every node is Ready, cluster DNS answers and the
config's stack is ready.
On failure, save the logs and remove what was made. Flags override the config file.`,
		Example: a.examples(
			"create cluster --workers 3",
			"create cluster --name ha --control-planes 3 --workers 2",
			"create cluster --config cluster.yaml --dry-run",
			"create cluster --name second --from-snapshot prepared"),
		Args: noArgs,
	}
	command.RunE = runE(func(ctx context.Context, _ []string) error {
		o.Wait, o.NoWait = o.wait.limit, o.wait.none
		if command.Flags().Changed("from-snapshot") {
			return a.runClone(ctx, command.LocalFlags(), &o)
		}
		return a.runCreate(ctx, &o)
	})
	flags := command.Flags()
	flags.SortFlags = false
	a.addName(command, &o.name)
	addConfig(command, &o.file)
	flags.StringVar(&o.snapshot, "from-snapshot", "", "make the cluster from a `SNAPSHOT`: its name, or the path of an exported one")
	completeFlag(command, "from-snapshot", completeSnapshotsAndFiles)
	o.overrides.add(flags)
	completeFlag(command, "kubernetes-version", completeVersions)
	completeFlag(command, "addon", cobra.FixedCompletions(config.Addons(), cobra.ShellCompDirectiveNoFileComp))
	completeFlag(command, "k0s-binary", completeFiles)
	completeFlag(command, "distribution", cobra.FixedCompletions([]string{string(config.Kubeadm), string(config.K0s)}, cobra.ShellCompDirectiveNoFileComp))
	flags.BoolVar(&a.asKind, "as-kind", false, "make it as kind would, with the context kind-NAME and kind's labels, for tools such as Tilt and ko")
	addKubeconfig(command, &o.Kubeconfig)
	o.wait.add(command, "how long the cluster may take once its image exists; 0 returns when the nodes have joined")
	flags.BoolVar(&o.IfAbsent, "if-absent", false, "succeed if a usable cluster of that name exists, and is as asked")
	flags.BoolVar(&o.Retain, "retain", false, "keep the containers on failure")
	addLogDir(command, &o.LogDir)
	flags.StringVar(&o.Token, "token", "", "the bootstrap `TOKEN` that nodes join with; it is revoked afterwards")
	flags.BoolVar(&o.dryRun, "dry-run", false, "print the resolved config and each node's documents; needs no Docker")
	flags.BoolVar(&o.timings, "timings", false, "print when each step began and ended")
	return group("create", "Create a cluster, a checkpoint or a snapshot", command, a.createCheckpoint(), a.createSnapshot())
}

func (a *app) runCreate(ctx context.Context, o *createOptions) error {
	cfg, err := a.readConfig(ctx, o.file, &o.name)
	if err != nil {
		return err
	}
	if err := o.overrides.apply(cfg); err != nil {
		return err
	}
	// A dry run finds bad input before Docker is touched. Create repeats its warnings.
	var warnings []string
	documents, err := untilInterrupted(ctx, func() (documents []byte, err error) {
		documents, warnings, err = cluster.DryRun(cfg, o.CreateOptions)
		return documents, err
	})
	if err != nil {
		return err
	}
	if o.dryRun {
		for _, warning := range warnings {
			a.warn(warning)
		}
		return a.print(string(documents))
	}
	return a.createAndReport(ctx, o, len(cfg.Ports)+len(cfg.Addons) > 0, func(provider *cluster.Provider) (*cluster.Cluster, error) {
		return provider.Create(ctx, cfg, o.CreateOptions)
	})
}

// createAndReport makes a cluster, and says how to use it and, with withPorts, where its ports are.
func (a *app) createAndReport(ctx context.Context, o *createOptions, withPorts bool, create func(*cluster.Provider) (*cluster.Cluster, error)) error {
	var info cluster.Info
	var ports []cluster.PublishedPort
	err := a.withProvider(ctx, func(provider *cluster.Provider) error {
		created, err := create(provider)
		if err != nil {
			return err
		}
		info, ports, err = describeMade(ctx, created, withPorts)
		return err
	})
	if o.timings {
		a.display.Timings(a.Stdout)
	}
	if err == nil {
		a.notef("%s", nextSteps(info, a.display.Elapsed(), o.Kubeconfig)+portNotes(ports))
	}
	return err
}

// describeMade describes a cluster that is as asked now, so a late Ctrl-C must not make the command fail.
func describeMade(ctx context.Context, c *cluster.Cluster, withPorts bool) (info cluster.Info, ports []cluster.PublishedPort, err error) {
	ctx = context.WithoutCancel(ctx)
	if info, err = c.Info(ctx); err == nil && withPorts {
		ports, err = c.Ports(ctx)
	}
	return info, ports, err
}

// readConfig reads --config, if given, and names the cluster.
func (a *app) readConfig(ctx context.Context, path string, name *nameFlag) (*config.Cluster, error) {
	cfg := new(config.Cluster)
	if path != "" {
		file, err := a.open(ctx, path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		read := func() (*config.Cluster, error) { return config.Read(file) }
		// The stack's paths start at the folder of a regular file.
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && path != "-" {
			read = func() (*config.Cluster, error) { return config.ReadFile(path) }
		}
		if cfg, err = untilInterrupted(ctx, read); err != nil {
			return nil, err
		}
	}
	cfg.Name = name.or(cfg.Name)
	if a.kind {
		a.applyKindEnv(cfg)
	}
	return cfg, nil
}

func nextSteps(info cluster.Info, took, kubeconfig string) string {
	try := []string{"kubectl", "cluster-info", "--context", info.Context}
	if kubeconfig != "" {
		try = append(try, "--kubeconfig", kubeconfig)
	}
	text := fmt.Sprintf("The cluster %q is running Kubernetes %s after %s. Try:\n  %s", info.Name, info.Version, took, shellescape.QuoteCommand(try))
	return text + registryNote(info)
}

func registryNote(info cluster.Info) string {
	if info.Registry == nil {
		return ""
	}
	return fmt.Sprintf("\nIts registry is localhost:%d, for both docker push and pods.", info.Registry.HostPort)
}

// cloneFlags are those of `create cluster` that a snapshot leaves open.
var cloneFlags = []string{"from-snapshot", "name", "subnet", "as-kind", "kubeconfig", "wait", "if-absent", "retain", "log-dir", "timings"}

// runClone is `create cluster --from-snapshot`.
func (a *app) runClone(ctx context.Context, flags *pflag.FlagSet, o *createOptions) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains(cloneFlags, flag.Name) {
			err = usagef("--%s cannot be used with --from-snapshot: the snapshot decides the cluster's nodes and settings", flag.Name)
		}
	})
	if o.snapshot == "" {
		err = usagef("--from-snapshot needs a snapshot's name or a file's path")
	}
	if err != nil {
		return err
	}
	options := cluster.CloneOptions{Name: o.name.cluster(), Subnet: o.overrides.subnet, CreateOptions: o.CreateOptions}
	return a.createAndReport(ctx, o, true, func(provider *cluster.Provider) (*cluster.Cluster, error) {
		return provider.CreateFromSnapshot(ctx, o.snapshot, options)
	})
}
