package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// Image is a local image.
type Image struct {
	ID, Architecture string
	Labels           map[string]string
	// Layers are the digests of its unpacked layers. Unlike ID, they are the same in each of Docker's image stores.
	Layers []string
	// RepoDigests are the names under which exactly this image can be pulled.
	RepoDigests []string
}

// Image describes a local image.
func (d *Client) Image(ctx context.Context, ref string) (Image, error) {
	raw, err := d.api.ImageInspect(ctx, ref)
	if err != nil {
		return Image{}, d.explain(err)
	}
	found := Image{ID: raw.ID, Architecture: raw.Architecture, Layers: raw.RootFS.Layers, RepoDigests: raw.RepoDigests}
	if raw.Config != nil {
		found.Labels = raw.Config.Labels
	}
	return found, nil
}

// ImageNames lists the tags and digests by which the local images go.
func (d *Client) ImageNames(ctx context.Context) (names []string, err error) {
	images, err := d.listImages(ctx)
	for _, each := range images {
		names = slices.Concat(names, each.RepoTags, each.RepoDigests)
	}
	return names, err
}

func (d *Client) listImages(ctx context.Context) ([]image.Summary, error) {
	images, err := listed(d, func() ([]image.Summary, error) { return d.api.ImageList(ctx, image.ListOptions{}) })
	return images, d.explain(err)
}

// credentials returns what `docker login` stored for ref's registry, encoded
// for the engine. Without any, the pull is anonymous.
func credentials(ctx context.Context, ref string) string {
	parsed, err := name.ParseReference(ref)
	if err != nil {
		return ""
	}
	authenticator, err := authn.Resolve(ctx, authn.DefaultKeychain, parsed.Context())
	if err != nil {
		return ""
	}
	login, err := authn.Authorization(ctx, authenticator)
	if err != nil {
		return ""
	}
	encoded, _ := registry.EncodeAuthConfig(registry.AuthConfig{
		Username: login.Username, Password: login.Password,
		IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken,
	})
	return encoded
}

// Import makes an image of a root file system in a tar stream.
func (d *Client) Import(ctx context.Context, rootfs io.Reader, ref string, labels map[string]string) error {
	var options image.ImportOptions
	for name, value := range labels {
		options.Changes = append(options.Changes, fmt.Sprintf("LABEL %s=%q", name, value))
	}
	if d.podman {
		return d.importOnPodman(ctx, rootfs, ref, options.Changes)
	}
	messages, err := d.api.ImageImport(ctx, image.ImportSource{Source: rootfs, SourceName: "-"}, ref, options)
	if err != nil {
		return d.explain(err)
	}
	return d.follow(messages, func(int64, int64) {})
}

// streamError is a failure that Docker reports after it has answered "200 OK".
type streamError string

func (e streamError) Error() string { return string(e) }

// follow reads a stream of progress messages to its end.
func (d *Client) follow(messages io.ReadCloser, progress func(current, total int64)) error {
	defer messages.Close()
	type amount struct{ Current, Total int64 }
	layers := map[string]amount{}
	for decoder := json.NewDecoder(messages); ; {
		var message struct {
			ID, Status     string
			ProgressDetail amount
			ErrorDetail    struct{ Message streamError }
		}
		if err := decoder.Decode(&message); err == io.EOF {
			return nil
		} else if err != nil {
			return d.explain(err)
		}
		if message.ErrorDetail.Message != "" {
			return d.explain(message.ErrorDetail.Message)
		}
		if message.Status == "Downloading" {
			layers[message.ID] = message.ProgressDetail
			var sum amount
			for _, layer := range layers {
				sum = amount{sum.Current + layer.Current, sum.Total + layer.Total}
			}
			progress(sum.Current, sum.Total)
		}
	}
}

// Tag gives an image a further name.
func (d *Client) Tag(ctx context.Context, source, ref string) error {
	return d.explain(d.api.ImageTag(ctx, source, ref))
}

// Load reads what Save has written.
func (d *Client) Load(ctx context.Context, archive io.Reader) error {
	response, err := d.api.ImageLoad(ctx, archive)
	if err != nil {
		return d.explain(err)
	}
	return d.follow(response.Body, func(int64, int64) {})
}

// Save returns images as an archive.
func (d *Client) Save(ctx context.Context, refs []string) (io.ReadCloser, error) {
	archive, err := d.api.ImageSave(ctx, refs)
	return archive, d.explain(err)
}
