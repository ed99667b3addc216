package network

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/bits"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// InUse reports whether something on this machine listens on a port. Any other
// failure to bind, such as to a low port, may not be the engine's.
func InUse(port engine.Port) bool {
	address := net.JoinHostPort(port.HostAddress, strconv.Itoa(port.HostPort))
	family := "4"
	if strings.Contains(port.HostAddress, ":") {
		family = "6"
	}
	var socket interface{ Close() error }
	var err error
	switch port.Protocol {
	case "tcp":
		socket, err = net.Listen("tcp"+family, address) // binding does not wait
	case "udp":
		socket, err = net.ListenPacket("udp"+family, address) // binding does not wait
	default:
		return false
	}
	if err == nil {
		_ = socket.Close()
	}
	const windowsInUse = syscall.Errno(10048)
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, windowsInUse)
}

// hostRoutes returns the ranges that this machine reaches by something other than
// its default route: its interfaces' and, on Linux, its routing table's.
func hostRoutes() []netip.Prefix {
	table, _ := os.ReadFile("/proc/net/route")
	routes := parseRoutes(string(table))
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			routes = append(routes, prefix.Masked())
		}
	}
	return routes
}

func parseRoutes(table string) []netip.Prefix {
	var routes []netip.Prefix
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 8 {
			continue
		}
		destination, err := hex.DecodeString(fields[1])
		mask, maskErr := strconv.ParseUint(fields[7], 16, 32)
		// A VPN replaces the default route by two halves.
		if err != nil || maskErr != nil || len(destination) != 4 || bits.OnesCount64(mask) < 8 {
			continue
		}
		var address [4]byte
		binary.NativeEndian.PutUint32(address[:], binary.BigEndian.Uint32(destination))
		routes = append(routes, netip.PrefixFrom(netip.AddrFrom4(address), bits.OnesCount64(mask)))
	}
	return routes
}
