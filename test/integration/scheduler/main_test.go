// Package scheduler runs the built scheduler against the embedded control plane.
package scheduler

import (
	"testing"

	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

var pool clustertest.Pool

func TestMain(m *testing.M) {
	defer pool.StopIdleClusters()
	m.Run()
}

// acquireCluster makes a test parallel, and gives it a cluster in which the scheduler
// has the optional permissions, and PDBs and ReplicaSets have their controllers.
func acquireCluster(t *testing.T) *clustertest.Cluster {
	t.Helper()
	t.Parallel()
	return pool.Acquire(t)
}

// startWithFeatureGate is for tests that are not parallel: gates are global to the process.
func startWithFeatureGate(t *testing.T, gate string, apiServerFlags ...string) *clustertest.Cluster {
	t.Helper()
	pool.StopIdleClusters()
	c := clustertest.StartWith(t, controlplane.Options{FeatureGates: map[string]bool{gate: true}, APIServerFlags: apiServerFlags})
	c.Prepare()
	return c
}
