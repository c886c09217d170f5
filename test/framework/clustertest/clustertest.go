// Package clustertest ties a cluster to a test: errors fail the test, and
// everything stops when it ends. Call its methods on the test's goroutine;
// elsewhere use the embedded cluster, whose methods return errors.
package clustertest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

// Cluster is a cluster that belongs to one test.
type Cluster struct {
	*controlplane.Cluster
	t testing.TB
}

// Start starts a default cluster. A parallel test calls t.Parallel first.
func Start(t testing.TB) *Cluster {
	t.Helper()
	return StartWith(t, controlplane.Options{})
}

// StartWith starts a cluster with options.
func StartWith(t testing.TB, options controlplane.Options) *Cluster {
	t.Helper()
	started, err := controlplane.Start(t.Context(), options)
	c := &Cluster{started, t}
	require.NoError(c.t, err)
	t.Cleanup(func() {
		if t.Failed() {
			c.logState()
		}
		c.Stop()
	})
	return c
}

func (c *Cluster) logState() {
	const limit = 30
	evictions := c.Recorder.Evictions()
	for _, eviction := range evictions[:min(limit, len(evictions))] {
		c.t.Logf("evicted at %s: %s", eviction.Time.Format(time.StampMilli), controlplane.Key(eviction.Pod))
	}
	logged := 0
	for _, pod := range c.Recorder.Pods() {
		if !controlplane.Running().Met(pod) && logged < limit {
			c.t.Logf("pod %s is %s", controlplane.Key(pod), controlplane.Describe(pod))
			logged++
		}
	}
}

// Create creates objects, and returns when the bound pods among them run.
func (c *Cluster) Create(sources ...builders.Source) {
	c.t.Helper()
	require.NoError(c.t, c.Cluster.Create(c.t.Context(), sources...))
}

// DeletePod deletes a pod gracefully. That counts as an eviction.
func (c *Cluster) DeletePod(key string) {
	c.t.Helper()
	namespace, name := controlplane.SplitKey(key)
	require.NoError(c.t, c.Client.CoreV1().Pods(namespace).Delete(c.t.Context(), name, metav1.DeleteOptions{}))
}

// GrantOptionalPermissions gives the scheduler what Rescheduler uses beyond the default role.
func (c *Cluster) GrantOptionalPermissions() {
	c.t.Helper()
	require.NoError(c.t, c.Cluster.GrantOptionalPermissions(c.t.Context()))
}

// StartDisruptionController keeps PDBs up to date, each write late by the lag.
func (c *Cluster) StartDisruptionController(lag time.Duration) {
	c.t.Helper()
	require.NoError(c.t, c.Cluster.StartDisruptionController(c.t.Context(), lag))
}

// StartReplicaSetController makes ReplicaSets create and replace pods.
func (c *Cluster) StartReplicaSetController() {
	c.t.Helper()
	require.NoError(c.t, c.Cluster.StartReplicaSetController(c.t.Context()))
}

// StartWorkloadControllers runs upstream's Deployment, ReplicaSet, StatefulSet,
// DaemonSet, Job, disruption and garbage collection controllers.
func (c *Cluster) StartWorkloadControllers() {
	c.t.Helper()
	require.NoError(c.t, c.Cluster.StartWorkloadControllers(c.t.Context()))
}

// InstallCoscheduling defines Coscheduling's PodGroup, for as long as the cluster runs.
func (c *Cluster) InstallCoscheduling() {
	c.t.Helper()
	require.NoError(c.t, c.Cluster.InstallCoscheduling(c.t.Context()))
}

// StartTaintEvictionController enforces NoExecute taints.
func (c *Cluster) StartTaintEvictionController() {
	c.t.Helper()
	require.NoError(c.t, c.Cluster.StartTaintEvictionController(c.t.Context()))
}

// StartProxy starts a fault proxy whose Connection is that of system:kube-scheduler.
func (c *Cluster) StartProxy() *faultproxy.Proxy {
	c.t.Helper()
	proxy, err := faultproxy.Start(c.SchedulerConfig())
	require.NoError(c.t, err)
	c.t.Cleanup(proxy.Close)
	return proxy
}
