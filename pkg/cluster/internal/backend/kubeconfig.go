package backend

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// InternalEntry returns the kubeconfig for containers on the cluster's network.
// A cluster that stands in for kind's is named as kind names it, by the container that publishes its API.
func (c *Cluster) InternalEntry(ctx context.Context) (kubeconfig.Entry, error) {
	entry, err := c.entry(ctx)
	if err != nil || !c.Record.KindLabels {
		return entry, err
	}
	file, err := c.Complete[0].ReadFile(ctx, c.Distro.APICertificate())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return entry, err
	}
	// The certificate of a clone, or of a cluster from an earlier release, may lack that name.
	name := c.apiPublisher().Name()
	if certificate, err := pki.Leaf(file); err == nil && certificate.VerifyHostname(name) == nil {
		entry.Server = serverURL(name, network.APIPort)
	}
	return entry, nil
}

func (c *Cluster) entry(ctx context.Context) (kubeconfig.Entry, error) {
	entry, err := c.Distro.Credentials(ctx, c.Complete[0])
	if err == nil {
		entry, err = c.Distro.ForClients(ctx, c.Complete[0], entry)
	}
	if entry.Expired() {
		c.Events.Advisef(event.Warning, c.Remedy(failure.StartCluster), "the certificate in this kubeconfig has expired; starting the cluster renews it")
	}
	entry.Name = c.Context
	entry.Server = serverURL(c.Record.Endpoint(), network.APIPort)
	return entry, err
}

// HostEntry returns the kubeconfig that works from where kjoin runs. Where none
// does, it warns and says what to pass.
func (c *Cluster) HostEntry(ctx context.Context) (kubeconfig.Entry, error) {
	entry, err := c.entry(ctx)
	if err != nil {
		return entry, err
	}
	publisher := c.apiPublisher()
	port, err := c.APIPort(ctx)
	if err != nil {
		return entry, err
	}
	listen, _ := netip.ParseAddr(port.HostAddress)
	local := listen
	if listen.IsUnspecified() {
		local = network.OfFamily([]netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, listen)
	}
	entry.Server = serverURL(local.String(), port.HostPort)

	remote, self := c.Host.RemoteHost(), engine.OwnContainer()
	if remote == "" && self == "" || serves(ctx, entry) {
		return entry, nil
	}
	if own, err := c.Engine.Inspect(ctx, self); self != "" && err == nil && !slices.Contains(own.Networks, "host") {
		// kjoin runs in a container of this engine, whose loopback is not the host's.
		if !slices.Contains(own.Networks, publisher.Network) {
			if err := c.Engine.Connect(ctx, self, engine.Endpoint{Network: publisher.Network}); err != nil {
				c.Events.Warnf("the API is not on this container's loopback, and joining the network %s failed: %v; run this container with --network host", publisher.Network, err)
				return entry, nil
			}
		}
		entry.Server, entry.TLSServerName = serverURL(publisher.Addresses[0].String(), network.APIPort), "kubernetes"
		return entry, nil
	}
	switch {
	case remote == "":
	case listen.IsLoopback():
		c.Events.Advisef(event.Warning, c.Remedy(failure.PublishAPI), "the API is published on the loopback of %[1]s, which cannot be reached from here; "+
			"run `ssh -N -L %[2]d:%[3]s %[1]s`, or create the cluster with its API on every address",
			remote, port.HostPort, net.JoinHostPort(listen.String(), strconv.Itoa(port.HostPort)))
	case listen.IsUnspecified():
		entry.Server, entry.TLSServerName = serverURL(remote, port.HostPort), "kubernetes"
	}
	return entry, nil
}

func (c *Cluster) apiPublisher() state.Container {
	return append(c.With(state.Balancer), c.Complete[0])[0]
}

// APIPort returns where the API is published on the host.
func (c *Cluster) APIPort(ctx context.Context) (engine.Port, error) {
	if err := c.CheckFirstEngine("the API's port"); err != nil {
		return engine.Port{}, err
	}
	details, err := c.apiPublisher().Inspect(ctx)
	if err != nil {
		return engine.Port{}, err
	}
	for _, port := range details.Ports {
		if port.ContainerPort == network.APIPort && port.HostAddress == c.Record.Config.Networking.APIServerAddress {
			return port, nil
		}
	}
	return engine.Port{}, fmt.Errorf("no container of the cluster %q publishes the API: its load balancer is gone; adding a control plane makes a new one", c.Name)
}

func serverURL(host string, port int) string {
	return "https://" + net.JoinHostPort(host, strconv.Itoa(port))
}

// serves reports whether this very cluster answers at an entry's address.
func serves(ctx context.Context, entry kubeconfig.Entry) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	authority := x509.NewCertPool()
	authority.AppendCertsFromPEM(entry.CA)
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: authority, ServerName: "kubernetes", MinVersion: tls.VersionTLS12}}
	connection, err := dialer.DialContext(ctx, "tcp", entry.Server[len("https://"):])
	if err == nil {
		_ = connection.Close()
	}
	return err == nil
}
