package rescheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func newForeignNominee() *builders.PodBuilder {
	return newHighPriorityPod("theirs").Scheduler("another").With(func(pod *v1.Pod) { pod.Status.NominatedNodeName = "node" })
}

func (f *fixture) waitForNomination() {
	f.t.Helper()
	f.waitUntil("the nomination", func() bool { return f.components.cluster.Nominations.Len() == 1 })
}

func TestNominationOfAStoppedSchedulerTimesOutAfterItsVictims(t *testing.T) {
	f := startScheduler(t, "")
	f.addNodes(builders.Node("node"))
	victim := newLowPriorityPod("victim").CPU("2").On("node").With(func(pod *v1.Pod) {
		pod.DeletionTimestamp = new(metav1.NewTime(f.clock.Now().Add(10 * time.Minute)))
		pod.Status.Conditions = append(pod.Status.Conditions, v1.PodCondition{Type: v1.DisruptionTarget, Status: v1.ConditionTrue})
	})
	f.create(victim, newForeignNominee())
	f.waitForNomination()
	ours := newLowPriorityPod("ours").CPU("2")
	f.create(ours)
	f.waitForMessage("ours", nomination.MessageForeign)

	f.clock.Step(10 * time.Minute)
	f.components.cluster.Nominations.Resync()
	require.True(t, f.components.cluster.Nominations.IsReservedForPeer(ours.Obj(), "node"))
	f.clock.Step(2 * time.Minute)
	f.waitUntilBound("ours")
	require.Zero(t, f.components.cluster.Nominations.Len())
}

func TestEndOfAnotherSchedulersNominationRetriesAPodThatNoFilterRejectedForIt(t *testing.T) {
	f := startScheduler(t, "")
	f.addNodes(builders.Node("node").CPU("8"))
	protected := newLowPriorityPod("protected").Label("app", "protected").On("node")
	f.create(newLowPriorityPod("victim").On("node"), protected, builders.PDB("exhausted").Selects("app", "protected").MinAvailable(1).CurrentHealthy(1), newForeignNominee())
	f.waitForNomination()
	f.waitUntil("the PDB", func() bool { return len(f.components.cluster.PDBs.MatchingPDBs(protected.Obj())) > 0 })
	f.create(newHighPriorityPod("ours"))
	f.waitForMessage("ours", "PodDisruptionBudget")
	f.Delete(newForeignNominee().Obj())
	f.waitUntilBound("ours")
}

func TestPlanLeavesCapacityForAnotherSchedulersNominatedPod(t *testing.T) {
	f := startScheduler(t, "")
	f.addNodes(builders.Node("node").CPU("8"))
	victim := newLowPriorityPod("").CPU("2").On("node")
	f.create(victim.Copy("lowest"), victim.Copy("kept").Priority(2), newForeignNominee())
	f.waitForNomination()
	f.create(builders.Pod("ours").Priority(500).CPU("2"))
	f.waitUntilBound("ours")
	require.Nil(t, f.GetPod("lowest"))
	require.NotNil(t, f.GetPod("kept"))
}
