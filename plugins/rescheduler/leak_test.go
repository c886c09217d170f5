package rescheduler

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

const busyNodeCount = 50

// preemptOn schedules one pod on node by preemption, and deletes it.
func (f *fixture) preemptOn(ctx context.Context, node, name, victimSchedulerName string) error {
	f.ClearActions()
	preemptor := newHighPriorityPod(name).PinnedTo(node).OwnedBy("ReplicaSet", name)
	f.create(newLowPriorityPod(name+"-victim").Scheduler(victimSchedulerName).On(node), preemptor)
	defer f.Delete(preemptor.Obj())
	return pollUntil(ctx, func() bool { return f.isBound(name) })
}

// deleteBlockedPod creates a pod, and deletes it when it is blocked by a PDB.
func (f *fixture) deleteBlockedPod(ctx context.Context, name string) error {
	pod := newHighPriorityPod(name).PinnedTo("protected")
	f.create(pod)
	defer f.Delete(pod.Obj())
	return pollUntil(ctx, func() bool { return f.hasScheduledMessage(name, "PodDisruptionBudget") })
}

// preemptOnAllNodes runs countPerNode preemptions on each node, on all nodes concurrently.
// Every tenth needs a hold, and is followed by a pod that a PDB blocks.
func (f *fixture) preemptOnAllNodes(phase string, countPerNode int) {
	f.t.Helper()
	group, ctx := errgroup.WithContext(f.t.Context())
	for n := range busyNodeCount {
		group.Go(func() (err error) {
			for i := 0; i < countPerNode && err == nil; i++ {
				node, name := fmt.Sprint("node-", n), fmt.Sprintf("%s-%d-%d", phase, n, i)
				if i%10 == 0 {
					err = errors.Join(f.preemptOn(ctx, node, name, "another"), f.deleteBlockedPod(ctx, name+"-waiting"))
				} else {
					err = f.preemptOn(ctx, node, name, v1.DefaultSchedulerName)
				}
			}
			return err
		})
	}
	require.NoError(f.t, group.Wait())
	f.waitUntil("every record, timer and hold to be dropped", func() bool {
		f.clock.Step(time.Second)
		return f.components.countTrackedObjects()+f.components.holds.CountHeldNodes() == 0
	})
}

func measureLiveHeap() int64 {
	var stats runtime.MemStats
	// The second collection empties the sync.Pools.
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestPreemptionsLeakNoMemoryGoroutinesOrTimers(t *testing.T) {
	f := startScheduler(t, "")
	f.addNodes(builders.Node("node").Times(busyNodeCount), builders.Node("protected"))
	protected := newLowPriorityPod("protected").Label("app", "protected").On("protected")
	f.create(protected, builders.PDB("exhausted").Selects("app", "protected").MinAvailable(1).CurrentHealthy(1))
	f.waitUntil("the PDB", func() bool { return len(f.components.cluster.PDBs.MatchingPDBs(protected.Obj())) > 0 })
	f.preemptOnAllNodes("warm", 10)
	heap, goroutines, timers := measureLiveHeap(), runtime.NumGoroutine(), f.clock.Waiters()

	f.preemptOnAllNodes("main", preemptionCount/busyNodeCount)
	// A UID and its map entry, kept for each preemption, would be more than this.
	if grown := measureLiveHeap() - heap; grown > 500<<10 {
		t.Errorf("the heap grew by %d bytes over %d preemptions", grown, preemptionCount)
	}
	const tolerance = 5
	f.waitUntil("goroutines and timers to end", func() bool {
		f.clock.Step(time.Second)
		return runtime.NumGoroutine() <= goroutines+tolerance && f.clock.Waiters() <= timers+tolerance
	})
}
