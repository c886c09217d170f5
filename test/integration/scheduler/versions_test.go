package scheduler

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/version"

	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

func expectVersionMetrics(t *testing.T, s *clustertest.Scheduler, c *clustertest.Cluster, emulated *version.Version, outdated, unsupported float64) {
	t.Helper()
	metrics := waitForVersionMetrics(s, c)
	require.Equal(t, 1.0, metrics.Sum("version_info", "emulation", emulated.String()), "upstream's %v", metrics["version_info"])
	require.Equal(t, outdated, metrics.Sum("rescheduler_emulated_version_outdated"))
	series := metrics["rescheduler_version_skew_unsupported"][0]
	require.EqualValues(t, emulated.String(), series.Metric["emulated"])
	require.EqualValues(t, unsupported, series.Value)
}

func waitForVersionMetrics(s *clustertest.Scheduler, c *clustertest.Cluster) (metrics controlplane.Metrics) {
	c.Wait("the gauge that the startup sets last", func(context.Context) error {
		if metrics = s.Metrics(); len(metrics["rescheduler_version_skew_unsupported"]) == 0 {
			return errors.New("rescheduler_version_skew_unsupported is not served")
		}
		return nil
	})
	return metrics
}

// The scheduler has no flag, and only that version's default role.
func TestPreemptsOnOtherVersions(t *testing.T) {
	pool.StopIdleClusters()
	clustertest.RunOnOtherVersions(t, func(t *testing.T, options controlplane.Options) {
		c := clustertest.StartWith(t, options)
		server := c.ReadServerVersion()
		c.Create(newLargeOrSmallVictimsNode("node"), newHighPriorityPod("first"))
		s := c.StartScheduler(controlplane.SchedulerOptions{})
		first := c.WaitForPod("first", controlplane.Running())
		c.ExpectEvicted("node-large")
		expectVersionMetrics(t, s, c, kubeversion.ChooseEmulated(server), 0, 0)

		t.Log("Before 1.35 a bound pod keeps its nomination, which must not count as a second pod.")
		require.Equal(t, server.LessThan(version.MajorMinor(1, 35)), first.Status.NominatedNodeName != "")
		c.Create(newHighPriorityPod("second"))
		c.WaitForPod("second", controlplane.Running())
		require.Len(t, c.ListEvicted(), 5)
		require.Zero(t, s.Metrics().Sum("rescheduler_wasted_rounds_total"))
	})
}

// These are also the states of a scheduler that has run through one or two upgrades.
func TestEmulatedVersionFlagTakesPrecedence(t *testing.T) {
	c := acquireCluster(t)
	for lag, unsupported := range map[uint]float64{1: 0, 2: 1} {
		emulated := kubeversion.Newest.SubtractMinor(lag)
		s := c.StartScheduler(controlplane.SchedulerOptions{Flags: []string{"--emulated-version=" + emulated.String()}})
		expectVersionMetrics(t, s, c, emulated, 1, unsupported)
		s.WaitForLog("Restart the scheduler to emulate")
	}
}

func TestStartsAfterAFailedVersionRequest(t *testing.T) {
	c := acquireCluster(t)
	proxy := c.StartProxy()
	proxy.Inject(faultproxy.Any, faultproxy.Fault{Times: 1, Status: http.StatusServiceUnavailable})
	s := c.StartScheduler(controlplane.SchedulerOptions{Connection: proxy.Connection()})
	require.Contains(t, s.Log(), retryMessage)
	c.Create(builders.Node("node"), builders.Pod("pod"))
	c.WaitForPod("pod", controlplane.Running())
}

func TestOlderAPIVersionsOfGatedResources(t *testing.T) {
	pool.StopIdleClusters()
	options := controlplane.Options{
		EmulatedVersion: version.MajorMinor(1, 36),
		APIServerFlags:  []string{"--runtime-config=resource.k8s.io/v1beta2=true"},
	}
	expectStartError := func(t *testing.T, c *clustertest.Cluster, featureGates, expected string) {
		t.Helper()
		_, err := c.Cluster.StartScheduler(t.Context(), controlplane.SchedulerOptions{Flags: []string{"--feature-gates=" + featureGates}})
		require.ErrorContains(t, err, expected)
	}
	t.Run("the cluster has default feature gates", func(t *testing.T) {
		c := clustertest.StartWith(t, options)
		c.StartScheduler(controlplane.SchedulerOptions{})
		expectStartError(t, c, "GenericWorkload=true", "GenericWorkload needs podgroups in scheduling.k8s.io/v1beta1")
		expectStartError(t, c, "DRADeviceTaintRules=true", "DRADeviceTaintRules needs devicetaintrules in resource.k8s.io/v1,")
	})
	t.Run("the cluster has enabled DeviceTaintRules", func(t *testing.T) {
		options.FeatureGates = map[string]bool{"DRADeviceTaintRules": true}
		c := clustertest.StartWith(t, options)
		expectStartError(t, c, "DRADeviceTaintRules=false", "has enabled DeviceTaintRules in resource.k8s.io/v1beta2")
		c.StartScheduler(controlplane.SchedulerOptions{Flags: []string{"--feature-gates=DRADeviceTaintRules=false", "--emulated-version=1.36"}})
	})
}
