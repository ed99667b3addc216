package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/client"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// answerTimeout is how long an engine may take to answer a ping.
const answerTimeout = 15 * time.Second

// errNoPermission is an engine that runs, and whose socket this user may not open.
var errNoPermission = errors.New("no permission")

// ErrPortInUse is the engine's refusal to publish a port.
var ErrPortInUse = errors.New("a host port is in use")

// portRefusals are its wordings. The last two are Windows', which also reserves ranges of ports for Hyper-V.
var portRefusals = []string{"port is already allocated", "address already in use", "Only one usage of each socket address", "forbidden by its access permissions"}

// conflicts are the wordings of a name or a subnet that is taken, and of a container in the wrong
// state, where the status code does not say so. The first line is Docker's, and the second Podman's.
var conflicts = []string{
	"overlap", "already exists", "is in use by task",
	"name is already in use", "UNIQUE constraint failed", "is already used on the host", "container state improper", "is already connected",
}

// swarmNotFound is in the internal error that Docker sends when a Swarm's manager knows no such network.
const swarmNotFound = "rpc error: code = NotFound desc = network "

func hasAny(message string, wordings []string) bool {
	return slices.ContainsFunc(wordings, func(words string) bool { return strings.Contains(message, words) })
}

// knownFaults turns what Docker says into a cause and a fix. Docker gives these
// no error codes, so they are known by their words.
var knownFaults = []struct{ words, cause, fix string }{
	{"unable to apply caps", "the engine cannot run privileged containers", "use Docker 23 or later, which copes with a host that lacks a capability"},
	{"authorization denied", "the engine's policy refuses the request", "use an engine that allows privileged containers"},
	{"cannot assign requested address", "the engine's host has no such address", "publish on an address that the host has, such as 127.0.0.1"},
	{"no space left on device", "the engine's disk is full", "free some space; `docker system df` shows what uses it"},
	{"could not select device driver", "the engine has no GPU support", "install the NVIDIA Container Toolkit and restart Docker, or leave out gpus"},
	{"failed to discover GPU vendor", "the engine has no GPU support", "install the NVIDIA Container Toolkit and restart Docker, or leave out gpus"},
	{"exec format error", "the image is for another architecture", "use an image built for the engine's architecture"},
}

// explain gives a Docker error its kind and, where one is known, its fix.
func (d *Client) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		// The request that was cut short is not at fault.
		if request, ok := errors.AsType[*url.Error](err); ok {
			return request.Err
		}
		return err
	case errors.Is(err, fs.ErrPermission):
		return failure.WithFix(failure.Errorf(ErrUnreachable, "%w to use the Docker engine at %s", errNoPermission, d.host),
			"join the docker group (sudo usermod -aG docker $USER) and log in again")
	case client.IsErrConnectionFailed(err), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF),
		errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return failure.WithFix(fmt.Errorf("%w at %s: %w", ErrUnreachable, d.host, err),
			"start Docker, or point DOCKER_HOST or the Docker context at an engine that runs")
	}
	message := strings.TrimPrefix(err.Error(), "Error response from daemon: ")
	if hasAny(message, portRefusals) {
		return failure.WithFix(fmt.Errorf("%w: %s", ErrPortInUse, message), "free the port, or choose another")
	}
	for _, fault := range knownFaults {
		if strings.Contains(message, fault.words) {
			return failure.WithFix(fmt.Errorf("%s: %s", fault.cause, message), fault.fix)
		}
	}
	switch {
	case cerrdefs.IsNotFound(err), strings.Contains(message, swarmNotFound), d.podman && hasAny(message, vanished):
		return failure.Errorf(failure.ErrNotFound, "%s", message)
	case cerrdefs.IsConflict(err), hasAny(message, conflicts):
		return failure.Errorf(ErrConflict, "%s", message)
	}
	return errors.New(message)
}

// explainRemoval is explain for a call whose aim is that something be gone.
func (d *Client) explainRemoval(err error) error {
	if cerrdefs.IsNotFound(err) {
		return nil
	}
	return d.explain(err)
}
