package engine

import (
	"context"
	"errors"
	"regexp"

	"github.com/docker/docker/api/types/image"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// The failures of a pull, beside failure.ErrNotFound, that callers act on.
var (
	// ErrNoRegistry says that the engine got no connection to the image's registry.
	ErrNoRegistry = errors.New("the engine reaches no registry")
	// ErrPullDenied says that the registry wants a login, or another one.
	ErrPullDenied = errors.New("the registry denies the pull")
)

// The engines give a pull's failures no error codes, so they are known by their words.
var (
	// missingImage matches a tag or a repository that a registry lacks.
	missingImage = regexp.MustCompile(`manifest unknown|name unknown|repository does not exist|` +
		`manifest for \S+ not found|failed to resolve reference .*: not found`)
	deniedPull = regexp.MustCompile(`(?i)unauthorized|denied: |access denied|no basic auth credentials`)
	// noConnection matches a request that no registry received. A quoted URL with only
	// a status after it is a proxy's refusal to connect.
	noConnection = regexp.MustCompile(`dial tcp|proxyconnect|waiting for connection|x509: |` +
		`/v2/": context deadline exceeded|` +
		`": (Forbidden|Proxy Authentication Required|Method Not Allowed|` +
		`Bad Gateway|Service Unavailable|Gateway Timeout)`)
	// laterRequest matches the requests that an engine sends only after the registry has answered one.
	laterRequest = regexp.MustCompile(`/blobs/|[?&]scope=|download failed|pulling image configuration|failed to copy`)
)

// Pull pulls an image with the login that Docker has stored.
func (d *Client) Pull(ctx context.Context, ref string, progress func(current, total int64)) error {
	messages, err := d.api.ImagePull(ctx, ref, image.PullOptions{RegistryAuth: credentials(ctx, ref)})
	if err != nil {
		return explainPull(d.explain(err))
	}
	// An engine holds its answer back until the registry has answered, or has failed to.
	if progress != nil {
		progress(0, 0)
	}
	return explainPull(d.follow(messages, progress))
}

// explainPull gives a pull's error its kind.
func explainPull(err error) error {
	if err == nil || errors.Is(err, ErrUnreachable) {
		return err
	}
	switch message := err.Error(); {
	case missingImage.MatchString(message):
		return failure.Errorf(failure.ErrNotFound, "%w", err)
	case noConnection.MatchString(message) && !laterRequest.MatchString(message):
		return failure.Errorf(ErrNoRegistry, "%w", err)
	case deniedPull.MatchString(message):
		return failure.Errorf(ErrPullDenied, "%w", err)
	}
	return err
}
