package requeue

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// fixture runs a Requeuer on synctest's clock, for one pod of priority 10.
type fixture struct {
	t           *testing.T
	requeuer    *Requeuer
	podCache    cache.Indexer
	pod         *v1.Pod
	activations chan struct{}
}

func (f *fixture) Activate(klog.Logger, map[string]*v1.Pod) { f.activations <- struct{}{} }

func runWithFixture(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, podCache: cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil), pod: builders.Pod("pod").Priority(10).Obj(), activations: make(chan struct{}, 100)}
		f.requeuer = New(clock.RealClock{}, f, corelisters.NewPodLister(f.podCache))
		go f.requeuer.Run(t.Context())
		test(f)
	})
}

func (f *fixture) register(conditions Conditions) {
	f.requeuer.Register(f.pod, conditions)
}

func (f *fixture) expectActivations(within time.Duration, expected int) {
	f.t.Helper()
	time.Sleep(within)
	synctest.Wait()
	require.Len(f.t, f.activations, expected)
	for range expected {
		<-f.activations
	}
}

func TestDeadline(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.register(Conditions{Deadline: time.Now().Add(time.Second)})
		f.register(Conditions{Deadline: time.Now().Add(time.Hour)})
		f.expectActivations(time.Hour-1, 0)
		f.expectActivations(1, 1)
	})
}

func TestOnlyTheLastDeletionRequeues(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		first, second, alreadyGone := builders.Pod("first").Obj(), builders.Pod("second").Obj(), builders.Pod("gone").Obj()
		require.NoError(f.t, f.podCache.Replace([]any{first, second}, ""))
		f.register(Conditions{PodsDeleted: []*v1.Pod{first, second, alreadyGone}})
		f.requeuer.NotifyPodDeleted(first.UID)
		f.expectActivations(time.Minute, 0)
		f.requeuer.NotifyPodDeleted(second.UID)
		f.expectActivations(deletionDelay, 1)

		f.register(Conditions{PodsDeleted: []*v1.Pod{alreadyGone}})
		f.expectActivations(time.Second, 1)
	})
}

func TestEventsMatchByTopicAndPriority(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.register(Conditions{Topics: []Topic{NodeTopic("node")}})
		f.requeuer.Notify(NodeTopic("other"))
		f.requeuer.NotifyAfterCacheUpdate(NodeTopic("node"), 10)
		f.expectActivations(time.Minute, 0)
		f.requeuer.NotifyAfterCacheUpdate(NodeTopic("node"), 11)
		f.expectActivations(cacheDelay, 0)
		f.expectActivations(cacheDelay, 1)
	})
}

func TestMergedEventsAreEachDelayed(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.register(Conditions{Topics: []Topic{NodeTopic("node")}})
		f.requeuer.NotifyAfterCacheUpdate(NodeTopic("node"), AnyPriority)
		f.requeuer.NotifyAfterCacheUpdate(NodeTopic("node"), AnyPriority)
		f.expectActivations(2*cacheDelay-1, 0)
		f.requeuer.NotifyAfterCacheUpdate(NodeTopic("node"), AnyPriority)
		f.expectActivations(1, 1)
		f.expectActivations(cacheDelay, 1)
	})
}

func TestSubscribeNeedsAPendingPod(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.requeuer.Subscribe(f.pod, NodeTopic("node"))
		require.Zero(t, f.requeuer.Len())

		require.NoError(t, f.podCache.Add(f.pod))
		f.requeuer.Subscribe(f.pod, NodeTopic("node"))
		require.False(t, f.requeuer.IsRegistered(f.pod.UID))
		f.requeuer.Notify(NodeTopic("node"))
		f.expectActivations(0, 1)
	})
}

func TestEventDuringTheDecisionIsNotLost(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.requeuer.BeginDecision()
		f.requeuer.Notify(OwnerTopic("owner"))
		f.register(Conditions{Topics: []Topic{OwnerTopic("owner")}})
		f.expectActivations(0, 1)
		f.register(Conditions{Topics: []Topic{OwnerTopic("owner")}})
		f.expectActivations(time.Minute, 0)
	})
}

func TestActivationsHaveAMinimumInterval(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.register(Conditions{})
		for range 10 {
			f.requeuer.Requeue(f.pod.UID)
			synctest.Wait()
		}
		f.expectActivations(minInterval-1, 1)
		f.expectActivations(time.Minute, 1)
	})
}

func TestGateDefersOnlyWhatWasRequested(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.requeuer.CloseGate(f.pod)
		f.requeuer.OpenGate(f.pod.UID)
		f.expectActivations(time.Minute, 0)

		f.requeuer.CloseGate(f.pod)
		f.requeuer.Requeue(f.pod.UID)
		f.expectActivations(time.Minute, 0)
		f.requeuer.OpenGate(f.pod.UID)
		f.expectActivations(0, 1)

		f.requeuer.CloseGate(f.pod)
		require.False(f.t, f.requeuer.TryEnqueue(f.pod.UID))
		f.requeuer.OpenGate(f.pod.UID)
		require.True(f.t, f.requeuer.TryEnqueue(f.pod.UID))
		f.expectActivations(droppedEventDelay, 1)
	})
}

func TestEachRetryOfAYieldingPodIsDelayedOnce(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		for range 2 {
			f.register(Conditions{})
			require.False(f.t, f.requeuer.TryEnqueueAfterDelay(f.pod.UID))
			f.expectActivations(YieldDelay-1, 0)
			require.False(f.t, f.requeuer.TryEnqueueAfterDelay(f.pod.UID))
			f.expectActivations(1, 1)
			require.True(f.t, f.requeuer.TryEnqueueAfterDelay(f.pod.UID))
		}
	})
}

func TestForgetDropsEverything(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		victim := builders.Pod("victim").Obj()
		require.NoError(f.t, f.podCache.Add(victim))
		f.register(Conditions{Deadline: time.Now().Add(time.Second), PodsDeleted: []*v1.Pod{victim}, Topics: []Topic{NodeTopic("node")}})
		f.requeuer.Forget(f.pod.UID)
		f.requeuer.Requeue(f.pod.UID)
		f.expectActivations(time.Minute, 0)
		require.Zero(f.t, f.requeuer.Len()+len(f.requeuer.byTopicKind)+len(f.requeuer.byAwaitedPod))
	})
}
