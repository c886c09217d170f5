package executor

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/requeue"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func newNominatedPod(name string, priority int32) *v1.Pod {
	return builders.Pod(name).Priority(priority).With(func(pod *v1.Pod) { pod.Status.NominatedNodeName = "node" }).Obj()
}

func TestOrderOfRequests(t *testing.T) {
	t.Parallel()
	f := newFixture(t, newNominatedPod("lower", 1))
	f.executePlan()
	require.Equal(t, []string{
		"patch pods/status preemptor",
		"create pods placeholder",
		"patch pods/status placeholder",
		"patch pods/status lower",
		"create pods/eviction covered",
		"patch pods/status plain",
		"delete pods plain",
	}, f.listWrites())
	require.Zero(t, f.getState().Backoff)
}

func TestDenialLeavesTheOtherVictimsRunning(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	denial := apierrors.NewTooManyRequests("denied", 10)
	denial.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause}}
	f.onEviction(func() error { return denial })
	f.executePlan()

	require.Equal(t, f.plain.Status, f.GetPod("plain").Status)
	require.NotNil(t, f.GetPod("covered"))
	require.Nil(t, f.getState().Round, "a round that evicted no pod must be closed")
	require.Contains(t, f.getState().Backoff.Message, "a PodDisruptionBudget allows too few evictions (covered)")
	require.Zero(t, f.getDisruptionsAllowed(), "the next plan must not repeat the eviction at once")
	f.expectRequeued("preemptor")
}

func TestLostEvictionResponse(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		tookEffect, readFails             bool
		expectedFailure, expectedEviction bool
		expectedDisruptionsAllowed        int
	}{
		"the victim was evicted":     {tookEffect: true, expectedEviction: true},
		"the victim was not evicted": {expectedFailure: true, expectedDisruptionsAllowed: 1},
		"the victim cannot be read":  {readFails: true, expectedFailure: true, expectedEviction: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, errLost := newFixture(t), errors.New("response lost")
			f.onEviction(func() error {
				if tc.tookEffect {
					f.Delete(f.covered)
				}
				return errLost
			})
			f.InjectReactor("get", "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return tc.readFails, nil, errLost })
			f.executePlan()

			state := f.getState()
			require.Equal(t, tc.expectedFailure, !state.Backoff.RetryAt.IsZero(), "the preemptor backs off")
			require.Equal(t, tc.expectedFailure, f.GetPod("plain") != nil, "the other victim still runs")
			require.Equal(t, tc.expectedEviction, state.Round != nil && state.Round.Evicted, "the round counts an eviction")
			f.waitUntil("the expected disruptionsAllowed", func() bool {
				f.executor.PDBs.Resync()
				return f.getDisruptionsAllowed() == tc.expectedDisruptionsAllowed
			})
		})
	}
}

func TestDeletedPreemptorEndsThePlanAndItsHold(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.onEviction(func() error {
		require.Equal(t, 1, f.executor.Holds.CountHeldNodes())
		f.Delete(f.preemptor)
		f.waitUntil("the cache to drop the preemptor", func() bool { return upstream.GetCachedPod(f.executor.Pods, f.preemptor) == nil })
		return nil
	})
	f.executePlan()

	require.Nil(t, f.GetPod("covered"))
	require.Equal(t, f.plain.Status, f.GetPod("plain").Status)
	f.waitUntil("the removal of the hold", func() bool { return f.executor.Holds.CountHeldNodes() == 0 })
}

func TestLowerNominationsAreClearedOrRevalidated(t *testing.T) {
	t.Parallel()
	registered := newNominatedPod("registered", 999)
	f := newFixture(t, newNominatedPod("lower", 999), newNominatedPod("equal", 1000), registered)
	f.executor.Requeuer.Register(registered, requeue.Conditions{Topics: []requeue.Topic{requeue.NodeTopic("node")}})
	f.executePlan()

	for name, expected := range map[string]string{"lower": "", "equal": "node", "registered": "node"} {
		require.Equal(t, expected, f.GetPod(name).Status.NominatedNodeName, "the nomination of pod %s", name)
	}
	f.expectRequeued("registered")
}

func TestPreemptorIsGatedDuringAsynchronousExecution(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.executor.Async = true
	unblock := make(chan struct{})
	f.onEviction(func() error {
		<-unblock
		return nil
	})
	f.executePlan()
	require.True(t, f.getState().InFlight)
	require.False(t, f.executor.Requeuer.TryEnqueue(f.preemptor.UID))
	f.executor.Requeuer.Requeue(f.preemptor.UID)
	close(unblock)

	f.expectRequeued("preemptor")
	require.Nil(t, f.GetPod("plain"), "the requeue must follow the last request")
	require.False(t, f.getState().InFlight)
	require.True(t, f.executor.Requeuer.TryEnqueue(f.preemptor.UID))
}
