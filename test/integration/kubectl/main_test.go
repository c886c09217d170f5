// Package kubectl runs the built kubectl plugin against the embedded control plane.
package kubectl

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
)

var pool clustertest.Pool

func TestMain(m *testing.M) {
	defer pool.StopIdleClusters()
	m.Run()
}

// getBinaryPath is $KUBECTL_RESCHEDULER_BINARY, or else built on first use.
var getBinaryPath = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("KUBECTL_RESCHEDULER_BINARY"); path != "" {
		return exec.LookPath(path)
	}
	const path = "../../../bin/unstamped/kubectl-rescheduler"
	if output, err := exec.Command("go", "build", "-o", path, "../../../cmd/kubectl-rescheduler").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the plugin: %w\n%s", err, output)
	}
	return path, nil
})

// plugin runs the binary with one kubeconfig.
type plugin struct {
	t          *testing.T
	kubeconfig string
}

// acquireCluster makes a test parallel, and gives it a cluster and its administrator's plugin.
func acquireCluster(t *testing.T) (*clustertest.Cluster, plugin) {
	t.Helper()
	t.Parallel()
	c := pool.Acquire(t)
	return c, newPlugin(t, c, c.AdminConfig())
}

func newPlugin(t *testing.T, c *clustertest.Cluster, config *rest.Config) plugin {
	t.Helper()
	kubeconfig, err := c.WriteKubeconfig(config)
	require.NoError(t, err)
	return plugin{t, kubeconfig}
}

func (p plugin) tryRun(args ...string) (string, error) {
	p.t.Helper()
	path, err := getBinaryPath()
	require.NoError(p.t, err)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(p.t.Context(), path, args...)
	cmd.Env, cmd.Stderr = []string{"KUBECONFIG=" + p.kubeconfig, "HOME=" + p.t.TempDir()}, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl rescheduler %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(stdout), err
}

func (p plugin) run(args ...string) string {
	p.t.Helper()
	stdout, err := p.tryRun(args...)
	require.NoError(p.t, err)
	return stdout
}

func (p plugin) runJSON(result any, args ...string) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(p.run(append(args, "-o", "json")...)), result))
}

func (p plugin) writeFile(text string) string {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), "saved.yaml")
	require.NoError(p.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func expectText(t *testing.T, text string, expectedParts ...string) {
	t.Helper()
	for _, expected := range expectedParts {
		if !strings.Contains(text, expected) {
			t.Errorf("%q is missing from:\n%s", expected, text)
		}
	}
}
