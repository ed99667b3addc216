package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
)

// libpodInfo is in Podman's own API, which its socket serves beside Docker's. The host name is not used.
const libpodInfo = "http://podman/v4.0.0/libpod/info"

// podmanHasControllers reports whether Podman can limit CPU, memory and processes on cgroup v2. There its
// Docker-compatible API always denies the first and claims the others, whatever a rootless user was delegated.
func (d *Client) podmanHasControllers(ctx context.Context) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, libpodInfo, nil)
	if err != nil {
		return false, err
	}
	transport := &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return d.api.Dialer()(ctx) },
		DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false, fmt.Errorf("ask Podman for its cgroup controllers: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return false, fmt.Errorf("ask Podman for its cgroup controllers: %s", response.Status)
	}
	var info struct {
		Host struct {
			Controllers []string `json:"cgroupControllers"`
		} `json:"host"`
	}
	if err := json.NewDecoder(response.Body).Decode(&info); err != nil {
		return false, fmt.Errorf("read Podman's cgroup controllers: %w", err)
	}
	has := func(controller string) bool { return slices.Contains(info.Host.Controllers, controller) }
	return has("cpu") && has("memory") && has("pids"), nil
}
