package release

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type module struct{ Path, Version string }

type goMod struct {
	Require []module
	Replace []struct{ Old, New module }
}

func readGoMod(t *testing.T, path string) (parsed goMod) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(runCommand(t, root, "go", "mod", "edit", "-json", path)), &parsed))
	return parsed
}

func getKubernetesVersion(t *testing.T) string {
	t.Helper()
	return runCommand(t, root, "go", "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes")
}

// A patch release can change what fits on a node, in any of these modules.
func TestKubernetesModulesAreOfOneRelease(t *testing.T) {
	version := getKubernetesVersion(t)
	own, upstream := readGoMod(t, "go.mod"), readGoMod(t, runCommand(t, root, "go", "list", "-m", "-f", "{{.GoMod}}", "k8s.io/kubernetes"))
	if len(upstream.Replace) == 0 {
		t.Fatal("Kubernetes' go.mod names no staging modules")
	}
	replaced := map[string]module{}
	for _, r := range own.Replace {
		replaced[r.Old.Path] = r.New
	}
	for _, staging := range upstream.Replace {
		expected := module{staging.Old.Path, "v0" + strings.TrimPrefix(version, "v1")}
		if actual := replaced[expected.Path]; actual != expected {
			t.Errorf("go.mod replaces %s with %v, expected %v", expected.Path, actual, expected)
		}
		if slices.ContainsFunc(own.Require, func(m module) bool { return m.Path == expected.Path && m != expected }) {
			t.Errorf("go.mod requires %s at another version than %s", expected.Path, expected.Version)
		}
	}
	if t.Failed() {
		t.Log("Run: make upgrade-kubernetes VERSION=" + version)
	}
}

// Other systems import other modules. Listing them compiles nothing.
func TestGoModCoversEveryReleasedSystem(t *testing.T) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		runCommand(t, root, "env", "GOOS="+system, "GOARCH=amd64", "go", "list", "-deps", "./cmd/kubectl-rescheduler")
	}
}

func TestFailedUpgradeChangesNothing(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "hack"), 0o700))
	const script = "hack/upgrade-kubernetes.sh"
	for _, name := range []string{"go.mod", "go.sum", script} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), readFile(t, root, name), 0o700))
	}
	// With no proxy, tidying cannot find this import, after go.mod has been edited.
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\nimport _ \"example.com/absent\"\n"), 0o600))

	for version, expected := range map[string]string{"1.37": "usage:", "v1.999.0": "unchanged", getKubernetesVersion(t): "example.com/absent"} {
		cmd := exec.CommandContext(t.Context(), "bash", filepath.Join(dir, script), version)
		cmd.Env = append(os.Environ(), "GOPROXY=off")
		if output, err := cmd.CombinedOutput(); err == nil || !bytes.Contains(output, []byte(expected)) {
			t.Errorf("%s: the error is %v and output %q, expected a failure with %q", version, err, output, expected)
		}
		if !bytes.Equal(readFile(t, dir, "go.mod"), readFile(t, root, "go.mod")) {
			t.Errorf("%s: go.mod changed", version)
		}
	}
}

func TestChartHasTheReleasesVersion(t *testing.T) {
	release := regexp.MustCompile(`(?m)^RELEASE := (\S+)$`).FindSubmatch(readFile(t, root, "Makefile"))
	if release == nil {
		t.Fatal("the Makefile sets no RELEASE")
	}
	if expected := "\nversion: " + string(release[1]) + "\n"; !bytes.Contains(readFile(t, root, "manifests/chart/Chart.yaml"), []byte(expected)) {
		t.Errorf("Chart.yaml lacks %q", expected)
	}
}
