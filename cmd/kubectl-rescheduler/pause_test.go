package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// newSibling returns a pod that began a round 3 minutes before takenAt, with its controller's counters.
func newSibling(owner history.RoundCounters) *builders.PodBuilder {
	began := takenAt.Add(-3 * time.Minute)
	return builders.Pod("sibling").OwnedBy("ReplicaSet", "set").With(func(pod *v1.Pod) {
		record := history.Record{Version: 1, Time: began, Node: "other", Victims: []types.UID{"deleted"}, Owner: pod.OwnerReferences[0].UID, OwnerCounters: owner}
		pod.Status = v1.PodStatus{Phase: v1.PodPending, StartTime: &metav1.Time{Time: began}, Conditions: []v1.PodCondition{record.Condition()}}
	})
}

// failAfter makes the pod's container exit with an error after runTime.
func failAfter(runTime time.Duration) func(*v1.Pod) {
	return func(pod *v1.Pod) {
		pod.Spec.NodeName, pod.Status.Phase = "other", v1.PodFailed
		pod.Status.Conditions = append(pod.Status.Conditions, v1.PodCondition{Type: v1.PodReady, Status: v1.ConditionFalse})
		pod.Status.ContainerStatuses = []v1.ContainerStatus{{State: v1.ContainerState{Terminated: &v1.ContainerStateTerminated{
			Message: "hunter2", FinishedAt: metav1.NewTime(pod.Status.StartTime.Add(runTime)),
		}}}}
	}
}

func TestPauseIsRestoredFromSiblings(t *testing.T) {
	oneRoundLeft := history.RoundCounters{Wasted: 2}
	for name, tc := range map[string]struct {
		sibling             *builders.PodBuilder
		expectedOutcome     report.Outcome
		expectedPausedUntil time.Time
	}{
		"an early failure begins a pause": {
			newSibling(oneRoundLeft).With(failAfter(10 * time.Second)), report.Paused, takenAt.Add(2*time.Minute + 10*time.Second),
		},
		"a late failure resets the counters": {sibling: newSibling(oneRoundLeft).With(failAfter(2 * time.Minute)), expectedOutcome: report.Preempts},
		"another revision counts separately": {
			sibling: newSibling(oneRoundLeft).With(failAfter(0)).Label(appsv1.ControllerRevisionHashLabelKey, "old"), expectedOutcome: report.Preempts,
		},
		"an open round defers the plan": {sibling: newSibling(oneRoundLeft), expectedOutcome: report.Paused},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := encodeOrigin("v1.37") + encodeObjects(t, builders.Node("node"), newVictim(), newPreemptor().OwnedBy("ReplicaSet", "set"), tc.sibling)
			written := runPlugin(t, cluster, "snapshot", "--snapshot", "-").stdout
			require.NotContains(t, written, "hunter2")
			for _, input := range []string{cluster, written} {
				actual := runJSON[report.Explanation](t, input, "explain", "p")
				require.Equal(t, tc.expectedOutcome, actual.Outcome)
				require.Equal(t, tc.expectedPausedUntil, actual.PausedUntil)
			}
		})
	}
}

func TestSnapshotKeepsKubeletRejection(t *testing.T) {
	rejected := newSibling(history.RoundCounters{}).With(failAfter(0)).With(func(pod *v1.Pod) { pod.Status.Message = "Pod was rejected: hunter2" })
	unrelated := newVictim().With(func(pod *v1.Pod) { pod.Status.Phase = v1.PodSucceeded })
	items := runJSON[v1.PodList](t, encodeObjects(t, rejected, unrelated), "snapshot").Items
	require.Len(t, items, 2, "expected the namespace and the pod with a record")
	require.False(t, history.IsAdmittedByKubelet(&items[1]))
	require.Equal(t, "Pod was rejected", items[1].Status.Message)
}

func TestPausedCriticalPodWaitsForTerminatingPod(t *testing.T) {
	immediate := newVictim().With(func(pod *v1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(1)) })
	terminating := builders.Pod("terminating").CPU("4").On("other").With(withDeletionTime(110 * time.Second))
	for pause, expected := range map[time.Duration]report.Outcome{-time.Minute: report.Preempts, time.Minute: report.Waits} {
		critical := newPreemptor().Priority(builders.ClusterCritical).OwnedBy("ReplicaSet", "set").With(withPauseRecord(pause))
		cluster := encodeOrigin("v1.37") + encodeObjects(t, builders.Node("node"), builders.Node("other"), immediate, terminating, critical)
		require.Equal(t, expected, runJSON[report.Explanation](t, cluster, "explain", "p").Outcome, "with a pause that ends in %s", pause)
	}
}
