package clustertest

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/version"

	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// RunOnOtherVersions runs a subtest for each older minor version that the embedded API server
// can emulate, or one for the external API server. The emulated version is global to the
// process, so the test must not be parallel, and no other cluster may be running.
func RunOnOtherVersions(t *testing.T, test func(*testing.T, controlplane.Options)) {
	t.Helper()
	if controlplane.HasExternalAPIServer() {
		t.Run("external", func(t *testing.T) { test(t, controlplane.Options{}) })
		return
	}
	for minor := kubeversion.Oldest; minor.LessThan(kubeversion.Newest); minor = minor.AddMinor(1) {
		t.Run(minor.String(), func(t *testing.T) { test(t, controlplane.Options{EmulatedVersion: minor}) })
	}
}

// ReadServerVersion returns the minor version that the API server emulates.
func (c *Cluster) ReadServerVersion() *version.Version {
	c.t.Helper()
	server, err := kubeversion.ReadServer(c.t.Context(), c.Client.Discovery())
	require.NoError(c.t, err)
	return server.Minor
}
