package imageload

import (
	"compress/gzip"
	"context"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
)

// compressedLayer checks a compressed layer of a Docker archive, as ko and
// kaniko write them. The format states no digest for the compressed bytes.
func compressedLayer(ctx context.Context, name string, content *io.SectionReader, mediaType types.MediaType, diffID v1.Hash) (*blob, error) {
	layer, err := hashedBlob(ctx, content)
	if err != nil || strings.Contains(name, layer.digest.Hex) {
		// Most tools name the file by its digest, which saves decompressing it.
		return layer, err
	}
	actual, err := diffIDOf(newProgressReader(ctx, fromStart(content), nil, event.Event{}), mediaType)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil || actual != diffID {
		return nil, damaged("%s does not match its digest", name)
	}
	return layer, nil
}

func diffIDOf(compressed io.Reader, mediaType types.MediaType) (diffID v1.Hash, err error) {
	var plain io.Reader
	if mediaType == types.OCILayerZStd {
		decoder, err := zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return diffID, err
		}
		defer decoder.Close()
		plain = decoder
	} else if plain, err = gzip.NewReader(compressed); err != nil {
		return diffID, err
	}
	diffID, _, err = v1.SHA256(plain)
	return diffID, err
}
