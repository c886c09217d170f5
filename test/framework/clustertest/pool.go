package clustertest

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// Pool provides default clusters to one test after another, because a start costs
// more than most tests. Use it for tests that create only what Clear removes.
type Pool struct {
	mu   sync.Mutex
	idle []*controlplane.Cluster
}

// Prepare grants the scheduler its optional permissions, and starts the disruption and ReplicaSet controllers.
func (c *Cluster) Prepare() {
	c.GrantOptionalPermissions()
	c.StartDisruptionController(0)
	c.StartReplicaSetController()
}

// Acquire returns an empty, prepared cluster, which belongs to the test until it ends.
func (p *Pool) Acquire(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{p.popIdle(), t}
	isNew := c.Cluster == nil
	if isNew {
		var err error
		c.Cluster, err = controlplane.Start(t.Context(), controlplane.Options{})
		require.NoError(c.t, err)
	}
	t.Cleanup(func() { p.release(c) })
	if isNew {
		c.Prepare()
	}
	return c
}

func (p *Pool) popIdle() (c *controlplane.Cluster) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) > 0 {
		c, p.idle = p.idle[0], p.idle[1:]
	}
	return c
}

func (p *Pool) release(c *Cluster) {
	if c.t.Failed() {
		c.logState()
	}
	if c.t.Failed() || c.Clear(context.Background()) != nil {
		c.Stop()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c.Cluster)
}

// StopIdleClusters stops the clusters that are idle. They would keep one with other
// feature gates from starting.
func (p *Pool) StopIdleClusters() {
	for c := p.popIdle(); c != nil; c = p.popIdle() {
		c.Stop()
	}
}

// ForSubtest gives the cluster to a subtest that is not parallel, and clears it afterwards.
func (c *Cluster) ForSubtest(t testing.TB) *Cluster {
	subtest := &Cluster{c.Cluster, t}
	t.Cleanup(func() {
		if t.Failed() {
			subtest.logState()
		}
		require.NoError(subtest.t, c.Clear(context.Background()))
	})
	return subtest
}
