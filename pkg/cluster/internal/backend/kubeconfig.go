package backend

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	layout "github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// InternalEntry returns the kubeconfig for containers on the cluster's network.
func (c *Cluster) InternalEntry(ctx context.Context) (kubeconfig.Entry, error) {
	entry, err := c.Credentials(ctx, c.Finished[0].ID)
	entry.Name = c.Context()
	entry.Server = serverURL(c.Endpoint(), layout.APIPort)
	return entry, err
}

// HostEntry returns the kubeconfig that works from where kjoin runs. Where none
// does, it warns and says what to pass.
func (c *Cluster) HostEntry(ctx context.Context) (kubeconfig.Entry, error) {
	entry, err := c.InternalEntry(ctx)
	if err != nil {
		return entry, err
	}
	front := append(c.With(state.Balancer), c.Finished[0])[0]
	port, err := c.apiPort(ctx, front)
	if err != nil {
		return entry, err
	}
	listen, _ := netip.ParseAddr(port.HostAddress)
	local := listen
	if listen.IsUnspecified() {
		local = layout.OfFamily([]netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, listen)
	}
	entry.Server = serverURL(local.String(), port.HostPort)

	remote, self := RemoteHost(c.Host.Host), ownContainer()
	if remote == "" && self == "" || serves(ctx, entry) {
		return entry, nil
	}
	if guest, err := c.Engine.Inspect(ctx, self); self != "" && err == nil && !slices.Contains(guest.Networks, "host") {
		// kjoin runs in a container of this engine, whose loopback is not the host's.
		if !slices.Contains(guest.Networks, front.Network) {
			if err := c.Engine.Connect(ctx, self, engine.Endpoint{Network: front.Network}); err != nil {
				c.Events.Warnf("the API is not on this container's loopback, and joining the network %s failed: %v; run this container with --network host", front.Network, err)
				return entry, nil
			}
		}
		entry.Server, entry.TLSServerName = serverURL(front.Addresses[0].String(), layout.APIPort), "kubernetes"
		return entry, nil
	}
	switch {
	case remote == "":
	case listen.IsLoopback():
		c.Events.Warnf("the API is published on the loopback of %[1]s, which cannot be reached from here: "+
			"create the cluster with --api-server-address 0.0.0.0, or run `ssh -N -L %[2]d:%[3]s %[1]s`",
			remote, port.HostPort, net.JoinHostPort(listen.String(), strconv.Itoa(port.HostPort)))
	case listen.IsUnspecified():
		entry.Server, entry.TLSServerName = serverURL(remote, port.HostPort), "kubernetes"
	}
	return entry, nil
}

// apiPort returns where a container publishes the API.
func (c *Cluster) apiPort(ctx context.Context, front state.Container) (engine.Port, error) {
	details, err := c.Engine.Inspect(ctx, front.ID)
	if err != nil {
		return engine.Port{}, err
	}
	for _, port := range details.Ports {
		if port.ContainerPort == layout.APIPort && port.HostAddress == c.Record.Config.Networking.APIServerAddress {
			return port, nil
		}
	}
	return engine.Port{}, fmt.Errorf("no container of the cluster %q publishes the API: its load balancer is gone; adding a control plane makes a new one", c.Name)
}

func serverURL(host string, port int) string {
	return "https://" + net.JoinHostPort(host, strconv.Itoa(port))
}

// RemoteHost returns the name of the engine's machine, or "" if it is this one.
func RemoteHost(engineURL string) string {
	parsed, err := url.Parse(engineURL)
	if err != nil || parsed.Scheme == "unix" || parsed.Scheme == "npipe" || parsed.Hostname() == "localhost" {
		return ""
	}
	if address, err := netip.ParseAddr(parsed.Hostname()); err == nil && address.IsLoopback() {
		return ""
	}
	return parsed.Hostname()
}

var containerMount = regexp.MustCompile(`/containers/([0-9a-f]{64})/hostname /etc/hostname `)

// ownContainer returns the ID of the Docker container that kjoin runs in, if any.
func ownContainer() string {
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	if match := containerMount.FindSubmatch(mounts); match != nil {
		return string(match[1])
	}
	return ""
}

// SharesHost reports whether kjoin has the network of the engine's machine, as far as it can tell.
func (s Backend) SharesHost() bool { return RemoteHost(s.Host.Host) == "" && ownContainer() == "" }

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
