package cli

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
)

type addOptions struct {
	cluster.AddOptions
	name           nameFlag
	labels, taints []string
	wait           waitFlag
	flags          *pflag.FlagSet
	simulated      bool
	gpus           int
}

func (a *app) add() *cobra.Command {
	o := addOptions{AddOptions: cluster.AddOptions{Role: config.Worker}}
	command := &cobra.Command{
		Use:     "node",
		Aliases: []string{"nodes"},
		Short:   "Add nodes to a running cluster",
		Long: `Add nodes, each modelled on the first of its role, and print their names when
they are Ready. If one fails to join, all are taken out again.`,
		Example: a.examples(
			"add node --count 2 --label tier=batch --taint batch=true:NoSchedule",
			"add node --role control-plane --count 2",
			"add node --simulated --count 1000 --cpus 32 --memory 256Gi --gpus 8"),
		Args: noArgs,
		RunE: runE(func(ctx context.Context, _ []string) error { return a.runAdd(ctx, &o) }),
	}
	flags := command.Flags()
	flags.SortFlags, o.flags = false, flags
	a.addName(command, &o.name)
	addChoice(command, &o.Role, "role", "", "the nodes' `ROLE`", config.Worker, config.ControlPlane)
	flags.IntVar(&o.Count, "count", 1, "add `N` nodes")
	flags.Var((*listFlag)(&o.labels), "label", "a label, as `KEY=VALUE`; may be repeated")
	flags.Var((*listFlag)(&o.taints), "taint", "a taint, as `KEY=VALUE:EFFECT`; may be repeated")
	flags.StringVar(&o.Resources.CPUs, "cpus", "", "limit each node to `N` CPUs; a simulated node offers them, or else 32")
	flags.StringVar(&o.Resources.Memory, "memory", "", "limit each node's memory to a `SIZE`; a simulated node offers it, or else 256Gi")
	flags.BoolVar(&o.simulated, "simulated", false, "add tainted Nodes that have no container, and whose pods run nothing")
	flags.IntVar(&o.gpus, "gpus", 0, "have each simulated node offer `N` of nvidia.com/gpu")
	flags.StringVar(&o.Engine, "engine", "", "put the nodes on this Docker `CONTEXT`, in a cluster on several engines")
	flags.StringVar(&o.KubernetesVersion, "kubernetes-version", "", "give workers the kubelet of this `VERSION`, for tests of skew (default the cluster's)")
	completeFlag(command, "kubernetes-version", completeVersions)
	flags.StringVar(&o.Image, "image", "", "give workers the kubelet of this node `IMAGE`")
	addKubeconfig(command, &o.Kubeconfig)
	o.wait.add(command, "how long that may take; 0 returns when the nodes have joined")
	flags.BoolVar(&o.Retain, "retain", false, "keep nodes that fail to join")
	addLogDir(command, &o.LogDir)
	return group("add", "Add nodes or ports to a running cluster", command, a.addPort())
}

func (a *app) runAdd(ctx context.Context, o *addOptions) error {
	if err := o.parse(); err != nil {
		return err
	}
	return a.printLines(ctx, o.name.cluster(), func(c *cluster.Cluster) ([]string, error) {
		if !o.simulated {
			return c.AddNodes(ctx, o.AddOptions)
		}
		group := config.SimulatedNodes{Count: o.Count, CPUs: o.Resources.CPUs, Memory: o.Resources.Memory, GPUs: o.gpus, Labels: o.Labels, Taints: o.Taints}
		return c.AddSimulatedNodes(ctx, group, cluster.AddSimulatedOptions{Wait: o.Wait})
	})
}

// parse converts --wait, --label and --taint into AddOptions, and validates the flags.
func (o *addOptions) parse() error {
	o.Wait, o.NoWait = o.wait.limit, o.wait.none
	o.Labels = map[string]string{}
	for _, label := range o.labels {
		key, value, ok := strings.Cut(label, "=")
		if !ok {
			return usagef("--label: %q is not of the form key=value", label)
		}
		o.Labels[key] = value
	}
	for _, text := range o.taints {
		taint, err := config.ParseTaint(text)
		if err != nil {
			return asFlagError("taint", err)
		}
		o.Taints = append(o.Taints, taint)
	}
	return errors.Join(
		o.checkKind(),
		checkNodeFlag("cpus", config.Node{Resources: config.Resources{CPUs: o.Resources.CPUs}}),
		checkNodeFlag("memory", config.Node{Resources: config.Resources{Memory: o.Resources.Memory}}),
		checkNodeFlag("label", config.Node{Labels: o.Labels}),
		checkNodeFlag("taint", config.Node{Taints: o.Taints}))
}

// checkKind refuses what only real nodes take, or only simulated ones.
func (o *addOptions) checkKind() error {
	if !o.simulated && o.flags.Changed("gpus") {
		return usagef("--gpus needs --simulated; a real node gets the GPUs of the first node of its role")
	} else if !o.simulated {
		return checkRange("count", o.Count, 1, config.MaxNodes-1)
	}
	for _, flag := range []string{"role", "engine", "kubernetes-version", "image", "retain"} {
		if o.flags.Changed(flag) {
			return usagef("--%s cannot be used with --simulated", flag)
		}
	}
	return errors.Join(checkRange("count", o.Count, 1, config.MaxSimulatedNodes), checkRange("gpus", o.gpus, 0, math.MaxInt16))
}
