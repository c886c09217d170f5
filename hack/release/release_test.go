package main

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/require"
)

// runRelease runs the command on fake binaries, each of which contains its own name.
func runRelease(t *testing.T, binaries []string, args ...string) (out string, err error) {
	t.Helper()
	dir := t.TempDir()
	for _, binary := range binaries {
		path := filepath.Join(dir, binary)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(binary), 0o600))
		args = append(args, path)
	}
	out = filepath.Join(dir, "dist")
	cmd := newCommand()
	cmd.SetArgs(append(args, "--license=../../LICENSE", "--out="+out))
	cmd.SetOut(io.Discard)
	cmd.SetErr(io.Discard)
	return out, cmd.ExecuteContext(t.Context())
}

func TestWindowsArchiveIsZip(t *testing.T) {
	const binary = "windows_amd64/kubectl-rescheduler.exe"
	out, err := runRelease(t, []string{binary}, "archives")
	require.NoError(t, err)
	archive, err := zip.OpenReader(filepath.Join(out, "kubectl-rescheduler_windows_amd64.zip"))
	require.NoError(t, err)
	defer archive.Close()
	for file, expected := range map[string]string{"kubectl-rescheduler.exe": binary, "LICENSE": "Apache License"} {
		if content, err := fs.ReadFile(archive, file); err != nil || !strings.Contains(string(content), expected) {
			t.Errorf("%s lacks %q: %v", file, expected, err)
		}
	}
}

func TestPushedImageMatchesTarballs(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := server.Listener.Addr().String() + "/rescheduler"
	tag, err := name.NewTag(repository + ":test")
	require.NoError(t, err)

	binaries := []string{"linux_amd64/kube-scheduler", "linux_arm64/kube-scheduler"}
	out, err := runRelease(t, binaries, "image", "--repository="+repository, "--tag=test")
	require.NoError(t, err)
	if _, err := remote.Head(tag); err == nil {
		t.Fatal("the image was pushed without --push")
	}
	_, err = runRelease(t, binaries, "image", "--repository="+repository, "--tag=test", "--push")
	require.NoError(t, err)

	for _, arch := range []string{"amd64", "arm64"} {
		pulled, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		require.NoError(t, err)
		require.NoError(t, validate.Image(pulled))
		files, err := io.ReadAll(mutate.Extract(pulled))
		require.NoError(t, err)
		if !bytes.Contains(files, []byte("linux_"+arch)) {
			t.Errorf("the image for %s has another binary", arch)
		}
		// This reads the tarball as `docker load` does.
		loaded, err := tarball.ImageFromPath(filepath.Join(out, "kube-scheduler_linux_"+arch+".image.tar"), &tag)
		require.NoError(t, err)
		pulledID, err := pulled.ConfigName()
		require.NoError(t, err)
		if loadedID, err := loaded.ConfigName(); err != nil || loadedID != pulledID {
			t.Errorf("for %s, the tarball has image %v and the registry %v: %v", arch, loadedID, pulledID, err)
		}
	}
}

func TestImageNameRequiresRegistry(t *testing.T) {
	_, err := runRelease(t, []string{"linux_amd64/kube-scheduler"}, "image", "--repository=team/rescheduler", "--tag=test")
	if err == nil || !strings.Contains(err.Error(), "needs a name like") {
		t.Errorf("actual error %v", err)
	}
}
