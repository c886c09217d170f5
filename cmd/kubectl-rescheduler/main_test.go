package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/kubernetes/scheme"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

const (
	exampleCluster  = "../../examples/cluster.yaml"
	exampleManifest = "../../examples/deployment.yaml"
)

type commandResult struct {
	status         int
	stdout, stderr string
}

// runPlugin runs the plugin in this process, with no kubeconfig to be found.
func runPlugin(t *testing.T, stdin string, args ...string) commandResult {
	var stdout, stderr bytes.Buffer
	args = append(args, "--kubeconfig", filepath.Join(t.TempDir(), "absent"))
	status := run(t.Context(), args, genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &stdout, ErrOut: &stderr})
	return commandResult{status, stdout.String(), stderr.String()}
}

// runJSON runs a command on a saved cluster, and decodes its JSON.
func runJSON[T any](t *testing.T, cluster string, args ...string) (decoded T) {
	t.Helper()
	r := runPlugin(t, cluster, append(args, "--snapshot", "-", "-o", "json")...)
	if r.status != 0 {
		t.Fatalf("exit status %d: %s", r.status, r.stderr)
	}
	require.NoError(t, json.Unmarshal([]byte(r.stdout), &decoded))
	return decoded
}

// encodeObjects returns objects as YAML documents.
func encodeObjects(t *testing.T, sources ...builders.Source) string {
	t.Helper()
	var text strings.Builder
	for _, obj := range builders.Group(sources).Objects() {
		kinds, _, err := scheme.Scheme.ObjectKinds(obj)
		require.NoError(t, err)
		obj.GetObjectKind().SetGroupVersionKind(kinds[0])
		document, err := json.Marshal(obj)
		require.NoError(t, err)
		text.WriteString(joinDocuments(string(document)))
	}
	return text.String()
}

// joinDocuments joins objects that are written on one line each.
func joinDocuments(objects ...string) string {
	return "---\n" + strings.Join(objects, "\n---\n") + "\n"
}

func writeConfigFile(t *testing.T, body string) string {
	return writeFile(t, "config.yaml", "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"+body)
}

func writeFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func expectText(t *testing.T, text string, expectedParts ...string) {
	t.Helper()
	for _, expected := range expectedParts {
		if !strings.Contains(text, expected) {
			t.Errorf("%q is missing from:\n%s", expected, text)
		}
	}
}
