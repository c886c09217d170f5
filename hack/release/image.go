package main

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// user is numeric, so that the kubelet can check runAsNonRoot.
const user = "65532:65532"

type imageDestination struct {
	repository, tag string
	push            bool
}

func (r release) writeOrPushImage(ctx context.Context, output io.Writer, binaries []binary, destination imageDestination) error {
	// Strictly, so that a name without a registry does not mean Docker Hub.
	tag, err := name.NewTag(destination.repository+":"+destination.tag, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("the image needs a name like registry.example.com/rescheduler, and the tag apart: %w", err)
	}
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, b := range binaries {
		image, err := r.buildImage(b)
		if err != nil {
			return fmt.Errorf("making the image of %s: %w", b.path, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Platform: b.platform()})
		if destination.push {
			continue
		}
		var archive bytes.Buffer
		if err := packImage(&archive, image, tag, r.date); err != nil {
			return err
		}
		if err := r.writeArtifact(output, b.formatArtifactName(".image.tar"), archive.Bytes()); err != nil {
			return err
		}
	}
	if !destination.push {
		fmt.Fprintln(output, "The image is named", tag)
		return nil
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s: %w", tag, err)
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	fmt.Fprintf(output, "Pushed %s@%s\n", tag, digest)
	return nil
}

func (b binary) platform() *v1.Platform {
	return &v1.Platform{OS: b.os, Architecture: b.arch}
}

// buildImage has no base, since the binary is static.
func (r release) buildImage(b binary) (v1.Image, error) {
	files, err := r.readEntries(b, "usr/local/bin/kube-scheduler", "LICENSE")
	if err != nil {
		return nil, err
	}
	entries := []entry{{name: "usr/", mode: directoryMode}, {name: "usr/local/", mode: directoryMode}, {name: "usr/local/bin/", mode: directoryMode}}
	var compressed bytes.Buffer
	if err := packTarGzip(&compressed, append(entries, files...), r.date); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(compressed.Bytes())), nil
	}, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}

	created := v1.Time{Time: r.date.UTC()}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: b.os, Architecture: b.arch, Created: created, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: user,
			// kubeadm runs the bare command.
			Env:        []string{"PATH=/usr/local/bin"},
			Entrypoint: []string{"kube-scheduler"},
			WorkingDir: "/",
			Labels: map[string]string{
				"org.opencontainers.image.title":    "Rescheduler",
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.revision": r.commit,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: created, CreatedBy: "make image"}})
}
