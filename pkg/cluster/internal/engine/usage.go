package engine

import (
	"context"
	"slices"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/image"
)

// Usage is what an engine's objects take on its disk, in bytes.
type Usage struct {
	// Containers has the writable layer of each by its ID, and Volumes each volume by its name.
	Containers, Volumes map[string]int64
	Images              []ImageUsage
}

// ImageUsage describes a local image.
type ImageUsage struct {
	ID string
	// Names are its tags, and the digests under which it was pulled.
	Names  []string
	Labels map[string]string
	Size   int64
	// InUse says that a container was made from it.
	InUse bool
}

// Usage measures the files of every container and volume.
func (d *Client) Usage(ctx context.Context) (Usage, error) {
	raw, err := d.api.DiskUsage(ctx, types.DiskUsageOptions{Types: []types.DiskUsageObject{types.ContainerObject, types.VolumeObject}})
	if err != nil {
		return Usage{}, d.explain(err)
	}
	usage, used := Usage{Containers: map[string]int64{}, Volumes: map[string]int64{}}, map[string]bool{}
	for _, container := range raw.Containers {
		usage.Containers[container.ID], used[container.ImageID] = container.SizeRw, true
	}
	for _, volume := range raw.Volumes {
		// Docker says -1 for a volume that it cannot measure.
		if volume.UsageData != nil && volume.UsageData.Size >= 0 {
			usage.Volumes[volume.Name] = volume.UsageData.Size
		}
	}
	// Podman's disk usage report omits the names and labels of images, so images come from the image list.
	images, err := d.listImages(ctx)
	if err != nil {
		return Usage{}, err
	}
	for _, each := range images {
		// Older engines give an image without a name these placeholders.
		names := slices.DeleteFunc(slices.Concat(each.RepoTags, each.RepoDigests), func(name string) bool { return name == "<none>:<none>" || name == "<none>@<none>" })
		usage.Images = append(usage.Images, ImageUsage{ID: each.ID, Names: names, Labels: each.Labels, Size: each.Size, InUse: used[each.ID] || each.Containers > 0})
	}
	return usage, nil
}

// RemoveImage removes a tag, and with the last one the image, unless a container uses that.
func (d *Client) RemoveImage(ctx context.Context, ref string) error {
	_, err := d.api.ImageRemove(ctx, ref, image.RemoveOptions{})
	return d.explainRemoval(err)
}
