package scheduler

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/version"

	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

const retryMessage = "Could not read the API server's version or resources; retrying"

// newSchedulerCommand returns a scheduler whose API server is handler.
func newSchedulerCommand(t *testing.T, handler http.HandlerFunc, flags ...string) *exec.Cmd {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	binary, err := controlplane.Rescheduler()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, append(flags, "--master="+server.URL, "--secure-port=0")...)
	cmd.Env = []string{}
	return cmd
}

func respondUnavailable(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

func TestVersionOutOfRangeFailsStartup(t *testing.T) {
	t.Parallel()
	for _, server := range []*version.Version{kubeversion.Oldest.SubtractMinor(1), kubeversion.Newest.AddMinor(2)} {
		output, err := newSchedulerCommand(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"major": "1", "minor": "%d+"}`, server.Minor())
		}).CombinedOutput()
		require.EqualError(t, err, "exit status 1")
		require.Regexp(t, fmt.Sprintf(`built from Kubernetes v%s\S* is not supported with API server %s`, kubeversion.Newest, server), string(output))
	}
}

func TestUnavailableAPIServerIsRetriedUntilSIGTERM(t *testing.T) {
	t.Parallel()
	cmd := newSchedulerCommand(t, respondUnavailable, "--logging-format=json")
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	lines := bufio.NewScanner(stderr)
	for range 2 {
		require.True(t, lines.Scan(), "the scheduler exited")
		var entry struct{ Msg string }
		require.NoError(t, json.Unmarshal(lines.Bytes(), &entry), lines.Text())
		require.Equal(t, retryMessage, entry.Msg)
	}
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.EqualError(t, cmd.Wait(), "signal: terminated")
}

func TestFlagsThatOnlyPrintNeedNoAPIServer(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--version", "--help", "--write-config-to=" + filepath.Join(t.TempDir(), "config.yaml")} {
		output, err := newSchedulerCommand(t, respondUnavailable, flag).CombinedOutput()
		require.NoError(t, err, "%s: %s", flag, output)
	}
}

func TestUnreadableConnectionFailsStartup(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	absent, malformed := filepath.Join(directory, "absent"), filepath.Join(directory, "malformed")
	require.NoError(t, os.WriteFile(malformed, []byte("clientConnection: ["), 0o600))
	for flag, expected := range map[string]string{
		"--kubeconfig=" + absent: absent + ": no such file",
		"--config=" + absent:     absent + ": no such file",
		"--config=" + malformed:  "clientConnection.kubeconfig from " + malformed,
	} {
		output, err := newSchedulerCommand(t, respondUnavailable, flag).CombinedOutput()
		require.EqualError(t, err, "exit status 1", flag)
		require.Contains(t, string(output), expected)
	}
}
