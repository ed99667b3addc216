package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster"
)

var (
	completeFiles   = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	completeFolders = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
)

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := command.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // the flag's name is misspelt in the code
	}
}

// completeFrom completes the words that list returns. It ignores errors and times out,
// because shell completion cannot show an error and must not hang.
func completeFrom(list func(context.Context, *cluster.Provider) ([]string, error)) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), 3*time.Second)
		defer cancel()
		provider, err := cluster.Connect(ctx, cluster.Options{})
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer provider.Close()
		words, _ := list(ctx, provider)
		return matching(words, args, typed), cobra.ShellCompDirectiveNoFileComp
	}
}

var completeSnapshots = completeFrom(func(ctx context.Context, p *cluster.Provider) (names []string, err error) {
	infos, err := p.Snapshots(ctx)
	for _, info := range infos {
		names = append(names, info.Name)
	}
	return names, err
})

// completeSnapshotsAndFiles leaves the shell to complete a file where no snapshot matches.
func completeSnapshotsAndFiles(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names, _ := completeSnapshots(command, args, typed)
	return names, cobra.ShellCompDirectiveDefault
}

func (a *app) completeClusters() cobra.CompletionFunc {
	return completeFrom(func(ctx context.Context, p *cluster.Provider) ([]string, error) {
		infos, err := a.list(ctx, p)
		return clusterNames(infos), err
	})
}

// completeNodes completes the nodes of the cluster in --name, or of all clusters without it.
func (a *app) completeNodes(name *nameFlag) cobra.CompletionFunc {
	return completeFrom(func(ctx context.Context, p *cluster.Provider) (names []string, err error) {
		infos, err := a.list(ctx, p)
		for _, info := range infos {
			if name.given == "" || name.given == info.Name {
				names = append(names, nodeNames(info.Nodes)...)
			}
		}
		return names, err
	})
}

// completeVersions completes the known minor and full versions.
var completeVersions = completeFrom(func(ctx context.Context, p *cluster.Provider) (words []string, err error) {
	versions, err := p.Versions(ctx)
	for _, info := range versions {
		number := strings.TrimPrefix(info.Version, "v")
		words = append(words, number[:strings.LastIndex(number, ".")], info.Version)
	}
	slices.Sort(words)
	return slices.Compact(words), err
})

// completePorts completes the host ports that a cluster publishes.
func completePorts(name *nameFlag) cobra.CompletionFunc {
	return completeFrom(func(ctx context.Context, p *cluster.Provider) (words []string, err error) {
		c, err := p.Get(ctx, name.cluster())
		if err != nil {
			return nil, err
		}
		ports, err := c.Ports(ctx)
		for _, port := range ports {
			words = append(words, strconv.Itoa(port.HostPort))
		}
		return slices.Compact(words), err
	})
}

// completeServices completes a cluster's Services as NAMESPACE/NAME, and those of the default namespace as NAME too.
func completeServices(name *nameFlag) cobra.CompletionFunc {
	return completeFrom(func(ctx context.Context, p *cluster.Provider) (words []string, err error) {
		services, err := listServices(ctx, p, name.cluster())
		for _, service := range services {
			words = append(words, service.Namespace+"/"+service.Name)
			if service.Namespace == metav1.NamespaceDefault {
				words = append(words, service.Name)
			}
		}
		return words, err
	})
}

func listServices(ctx context.Context, p *cluster.Provider, name string) ([]corev1.Service, error) {
	c, err := p.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	rest, err := c.RESTConfig(ctx)
	if err != nil {
		return nil, err
	}
	client, err := corev1client.NewForConfig(rest)
	if err != nil {
		return nil, err
	}
	list, err := client.Services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// matching returns the names that start with what is typed and are not yet given.
func matching(names, given []string, typed string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) || slices.Contains(given, name) })
}

// firstOnly completes a command's first argument and no other.
func firstOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(command, args, typed)
	}
}
