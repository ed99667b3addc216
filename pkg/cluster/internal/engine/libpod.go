package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
)

// libpodURL is Podman's own API, which its socket serves beside Docker's. The host name is not used.
const libpodURL = "http://podman/v4.0.0/libpod/"

// callLibpod sends a request to Podman's own API, and returns the answer.
func (d *Client) callLibpod(ctx context.Context, method, path string, body io.Reader) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, libpodURL+path, body)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return d.api.Dialer()(ctx) },
		DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusOK {
		return answer, err
	}
	var refusal struct{ Message string }
	_ = json.Unmarshal(answer, &refusal) // without a message, the status tells
	return nil, errors.New(cmp.Or(refusal.Message, response.Status))
}

// importOnPodman is Import. The Docker-compatible call of Podman 5.8 leaves a copy of each
// root file system in /var/tmp (containers/podman#28531).
func (d *Client) importOnPodman(ctx context.Context, rootfs io.Reader, ref string, changes []string) error {
	query := url.Values{"reference": {ref}, "changes": changes}
	_, err := d.callLibpod(ctx, http.MethodPost, "images/import?"+query.Encode(), rootfs)
	return d.explain(err)
}

// podmanHasControllers reports whether Podman can limit CPU, memory and processes on cgroup v2. There its
// Docker-compatible API always denies the first and claims the others, whatever a rootless user was delegated.
func (d *Client) podmanHasControllers(ctx context.Context) (bool, error) {
	answer, err := d.callLibpod(ctx, http.MethodGet, "info", nil)
	if err != nil {
		return false, fmt.Errorf("ask Podman for its cgroup controllers: %w", err)
	}
	var info struct {
		Host struct {
			Controllers []string `json:"cgroupControllers"`
		} `json:"host"`
	}
	if err := json.Unmarshal(answer, &info); err != nil {
		return false, fmt.Errorf("read Podman's cgroup controllers: %w", err)
	}
	has := func(controller string) bool { return slices.Contains(info.Host.Controllers, controller) }
	return has("cpu") && has("memory") && has("pids"), nil
}
