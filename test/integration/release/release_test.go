// Package release tests what make dist, make image and make install produce
// for this machine's platform, and that go.mod has one Kubernetes release.
package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/stretchr/testify/require"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

const (
	root     = "../../.."
	platform = runtime.GOOS + "_" + runtime.GOARCH
)

var programs = []string{"kube-scheduler", "kubectl-rescheduler"}

func runCommand(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// makeTarget makes a target, and returns the new directory that it wrote to.
func makeTarget(t *testing.T, target string) string {
	t.Helper()
	dir, host := t.TempDir(), runtime.GOOS+"/"+runtime.GOARCH
	runCommand(t, root, "make", target, "SCHEDULER_PLATFORMS="+host, "KUBECTL_PLATFORMS="+host, "PUSH=false", "DIST_DIR="+dir, "DESTDIR=", "BINDIR="+dir)
	return dir
}

// expectVersion runs a program away from the checkout.
func expectVersion(t *testing.T, program string) {
	t.Helper()
	expected := getKubernetesVersion(t) + "+rescheduler."
	if actual := runCommand(t, t.TempDir(), program, "--version"); !strings.Contains(actual, expected) {
		t.Errorf("%s reports %q, expected %s...", program, actual, expected)
	}
}

func TestInstall(t *testing.T) {
	dir := makeTarget(t, "install")
	for _, program := range programs {
		expectVersion(t, filepath.Join(dir, program))
	}
}

func TestDist(t *testing.T) {
	dist := makeTarget(t, "dist")
	checksums := string(readFile(t, dist, "checksums.txt"))
	for _, program := range programs {
		name := program + "_" + platform + ".tar.gz"
		archive := readFile(t, dist, name)
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), name); !strings.Contains(checksums, line) {
			t.Errorf("checksums.txt lacks %q:\n%s", line, checksums)
		}
		unzipped, err := gzip.NewReader(bytes.NewReader(archive))
		require.NoError(t, err)
		dir := untar(t, unzipped)
		expectVersion(t, filepath.Join(dir, program))
		if !bytes.Equal(readFile(t, dir, "LICENSE"), readFile(t, root, "LICENSE")) {
			t.Errorf("%s has another license", name)
		}
	}
}

func TestImage(t *testing.T) {
	const name = "kube-scheduler_" + platform + ".image.tar"
	tarball := readFile(t, makeTarget(t, "image"), name)
	require.NoError(t, os.Remove(filepath.Join(root, "bin/release", platform, "kube-scheduler")))
	if !bytes.Equal(tarball, readFile(t, makeTarget(t, "image"), name)) {
		t.Error("a second build gave other bytes")
	}

	index, err := layout.ImageIndexFromPath(untar(t, bytes.NewReader(tarball)))
	require.NoError(t, err)
	manifest, err := index.IndexManifest()
	require.NoError(t, err)
	image, err := index.Image(manifest.Manifests[0].Digest)
	require.NoError(t, err)
	file, err := image.ConfigFile()
	require.NoError(t, err)
	var uid int
	if _, err := fmt.Sscanf(file.Config.User, "%d", &uid); err != nil || uid == 0 {
		t.Errorf("the image's user is %q, which the kubelet does not take for non-root", file.Config.User)
	}
	filesystem := mutate.Extract(image)
	defer filesystem.Close()
	searchPath, _ := strings.CutPrefix(file.Config.Env[0], "PATH=")
	binary := filepath.Join(untar(t, filesystem), searchPath, "kube-scheduler")
	expectVersion(t, binary)
	if runtime.GOOS == "linux" {
		expectStatic(t, binary)
	}

	c := clustertest.Start(t)
	s := c.StartScheduler(controlplane.SchedulerOptions{Binary: func() (string, error) { return binary, nil }})
	c.Create(builders.Node("node").CPU("1"), builders.Pod("victim").CPU("1").On("node"), builders.Pod("preemptor").CPU("1").Priority(100))
	c.WaitForPod("preemptor", controlplane.Running())
	c.ExpectEvicted("victim")
	s.WaitForMetric(1, "rescheduler_victims_total")
	s.WaitForLog(`"Kubernetes versions" build="` + getKubernetesVersion(t) + `"`)
}

// expectStatic matters because the image has no C library.
func expectStatic(t *testing.T, binary string) {
	t.Helper()
	file, err := elf.Open(binary)
	require.NoError(t, err)
	defer file.Close()
	if file.Section(".interp") != nil {
		t.Error("the binary is linked dynamically")
	}
}

func TestPushNeedsARegistry(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "make", "--dry-run", "image", "PUSH=true")
	cmd.Dir, cmd.Env = root, []string{"PATH=" + os.Getenv("PATH")}
	if output, err := cmd.CombinedOutput(); err == nil || !bytes.Contains(output, []byte("needs IMAGE=")) {
		t.Errorf("the error is %v and output:\n%s", err, output)
	}
}

func untar(t *testing.T, stream io.Reader) string {
	t.Helper()
	dir, err := os.OpenRoot(t.TempDir())
	require.NoError(t, err)
	defer dir.Close()
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return dir.Name()
		}
		require.NoError(t, err)
		mode := header.FileInfo().Mode()
		if mode.Perm()&0o004 == 0 || mode.Perm()&0o100 != 0 && mode.Perm()&0o001 == 0 {
			t.Errorf("%s has mode %v, which denies access to all but its owner", header.Name, mode)
		}
		if mode.IsDir() {
			require.NoError(t, dir.MkdirAll(filepath.Clean(header.Name), mode.Perm()))
			continue
		}
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		require.NoError(t, dir.WriteFile(header.Name, content, mode.Perm()))
	}
}

func readFile(t *testing.T, dir, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return content
}
