package engine

import (
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"strings"
)

// Product returns "Docker" or "Podman".
func (i Info) Product() string {
	if i.Podman {
		return "Podman"
	}
	return "Docker"
}

// IsDesktop reports whether the engine is Docker Desktop's, which runs in a virtual
// machine. On Windows its name has a suffix.
func (i Info) IsDesktop() bool { return strings.HasPrefix(i.System, "Docker Desktop") }

// IsRancherOnWSL reports whether kjoin reaches Rancher Desktop from a WSL distribution. A proxy there gives each bind
// a stand-in source, which exists only while the container starts. A copy call makes a folder in its place.
func (i Info) IsRancherOnWSL() bool {
	return runtime.GOOS == "linux" && strings.HasPrefix(i.System, "Rancher Desktop WSL")
}

// RemoteHost returns the name of the engine's machine, or "" if it is this one.
func (i Info) RemoteHost() string {
	parsed, err := url.Parse(i.Host)
	if err != nil || parsed.Scheme == "unix" || parsed.Scheme == "npipe" || parsed.Hostname() == "localhost" {
		return ""
	}
	if address, err := netip.ParseAddr(parsed.Hostname()); err == nil && address.IsLoopback() {
		return ""
	}
	return parsed.Hostname()
}

// Socket returns the path of the engine's socket on its own machine: the one in its address, or else Docker's default.
func (i Info) Socket() string {
	if parsed, err := url.Parse(i.Host); err == nil && (parsed.Scheme == "unix" || parsed.Scheme == "ssh") && len(parsed.Path) > 1 {
		return parsed.Path
	}
	return "/var/run/docker.sock"
}

// SharesHost reports whether kjoin has the network of the engine's machine, as far as it can tell.
func (i Info) SharesHost() bool { return i.RemoteHost() == "" && OwnContainer() == "" }

var containerMount = regexp.MustCompile(`/containers/([0-9a-f]{64})/hostname /etc/hostname `)

// OwnContainer returns the ID of the Docker container that kjoin runs in, if any.
func OwnContainer() string {
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	if match := containerMount.FindSubmatch(mounts); match != nil {
		return string(match[1])
	}
	return ""
}
