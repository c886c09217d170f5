package main

import (
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// packImage writes an OCI layout that also has Docker's manifest.json, as
// `docker save` does, so that one file loads into any container runtime.
func packImage(out io.Writer, image v1.Image, tag name.Tag, date time.Time) error {
	dir, err := os.MkdirTemp("", "image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	oci, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	err = oci.AppendImage(image, layout.WithAnnotations(map[string]string{
		"io.containerd.image.name":          tag.String(),
		"org.opencontainers.image.ref.name": tag.TagStr(),
	}))
	if err != nil {
		return err
	}
	entries, err := readTree(os.DirFS(dir))
	if err != nil {
		return err
	}
	manifest, err := encodeDockerManifest(image, tag)
	if err != nil {
		return err
	}
	return packTar(out, append(entries, entry{"manifest.json", regularFileMode, manifest}), date)
}

func encodeDockerManifest(image v1.Image, tag name.Tag) ([]byte, error) {
	manifest, err := image.Manifest()
	if err != nil {
		return nil, err
	}
	getBlobPath := func(d v1.Descriptor) string { return path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex) }
	descriptor := tarball.Descriptor{Config: getBlobPath(manifest.Config), RepoTags: []string{tag.String()}}
	for _, layer := range manifest.Layers {
		descriptor.Layers = append(descriptor.Layers, getBlobPath(layer))
	}
	return json.Marshal(tarball.Manifest{descriptor})
}

func readTree(tree fs.FS) ([]entry, error) {
	var entries []entry
	err := fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		e := entry{name: name + "/", mode: directoryMode}
		if !d.IsDir() {
			e = entry{name: name, mode: regularFileMode}
			e.content, err = fs.ReadFile(tree, name)
		}
		entries = append(entries, e)
		return err
	})
	return entries, err
}
