package planner_test

import (
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func TestWhichTerminatingPodsAreFreeCapacity(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "")
	terminating := func(node string, due time.Duration) *builders.PodBuilder {
		return newNodeFillingPod(node).With(withDeletionIn(due))
	}
	critical := newHighPriorityPod().Priority(builders.ClusterCritical)
	for name, test := range map[string]struct {
		onA, onB, onC *builders.PodBuilder
		preemptor     *builders.PodBuilder
		expectedNode  string
	}{
		"a higher ReplicaSet pod":  {terminating("a", time.Minute).Priority(200), newNodeFillingPod("b"), nil, newHighPriorityPod(), "a"},
		"a higher DaemonSet pod":   {terminating("a", time.Minute).Priority(200).OwnedBy("DaemonSet", "agent"), newNodeFillingPod("b"), nil, newHighPriorityPod(), "b"},
		"a higher StatefulSet pod": {terminating("a", time.Minute).Priority(200).OwnedBy("StatefulSet", "db"), newNodeFillingPod("b"), nil, newHighPriorityPod(), "b"},
		"an equal DaemonSet pod":   {terminating("a", time.Minute).Priority(100).OwnedBy("DaemonSet", "agent"), newNodeFillingPod("b"), nil, newHighPriorityPod(), "b"},
		"a lower DaemonSet pod":    {terminating("a", time.Minute).Priority(50).OwnedBy("DaemonSet", "agent"), newNodeFillingPod("b"), nil, newHighPriorityPod(), "a"},
		"a pod that is due later is cheaper than a live one": {
			newNodeFillingPod("a").StartedAt(now), terminating("b", time.Hour).StartedAt(now.Add(-time.Hour)), nil, newHighPriorityPod(), "b",
		},
		"a critical pod does not wait longer than a victim takes": {terminating("a", 70*time.Second), newNodeFillingPod("b"), nil, critical, "b"},
		"nor for a pod that is due later":                         {terminating("a", time.Hour), newNodeFillingPod("b").Priority(1), nil, critical, "b"},
		"a critical pod waits as long as a victim takes":          {terminating("a", 30*time.Second), newNodeFillingPod("b"), nil, critical, "a"},
		"a critical pod finds a pod that is due sooner": {
			terminating("a", 70*time.Second), newNodeFillingPod("b"), terminating("c", 10*time.Second), critical, "c",
		},
		"a critical pod waits rather than violate a PDB": {terminating("a", 70*time.Second), newNodeFillingPod("b").Label("app", "covered"), nil, critical, "a"},
	} {
		cluster := builders.Group{builders.Node("a"), builders.Node("b"), test.onA, test.onB, builders.PDB("exhausted").Selects("app", "covered")}
		if test.onC != nil {
			cluster = append(cluster, builders.Node("c"), test.onC)
		}
		h.setCluster(cluster)
		if actual := h.decide(test.preemptor).Plan.Node; actual != test.expectedNode {
			t.Errorf("%s: the plan is on node %s, expected %s", name, actual, test.expectedNode)
		}
	}
}

func TestVictimOnAnotherNodeNeedsAReplacementThatCanBeKeptAway(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "")
	blocker := builders.Pod("blocker").On("small").Label("app", "noisy").Scheduler("another")
	for name, test := range map[string]struct {
		blocker *builders.PodBuilder
		evicted bool
	}{
		"another scheduler replaces it": {blocker.Copy("blocker").OwnedBy("ReplicaSet", "noisy"), false},
		"nothing replaces it":           {blocker, true},
	} {
		h.setCluster(builders.Node("large").Zone("east"), builders.Node("small").Zone("east").CPU("1"), test.blocker)
		plan := h.decide(newHighPriorityPod().AntiAffinity(v1.LabelTopologyZone, "app", "noisy")).Plan
		if evicted := plan != nil && slices.Equal(listNames(plan.Victims), []string{"blocker"}); evicted != test.evicted {
			t.Errorf("%s: the plan is %+v", name, plan)
		}
	}
}

func TestBlockingPDBIsReportedWhenAnotherConflictIsTerminating(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "")
	for _, nodes := range [][2]string{{"a", "b"}, {"b", "a"}} {
		h.setCluster(
			builders.Node("a").Zone("east"), builders.Node("b").Zone("east"), builders.PDB("exhausted").Selects("app", "noisy"),
			builders.Pod("covered").On(nodes[0]).Label("app", "noisy"),
			builders.Pod("terminating").On(nodes[1]).Label("app", "noisy").With(withDeletionIn(time.Second)),
		)
		decision := h.decide(newHighPriorityPod().AntiAffinity(v1.LabelTopologyZone, "app", "noisy"))
		if decision.Plan != nil || len(decision.PDBs) != 1 {
			t.Errorf("covered pod on node %s: actual %q with %d PDBs, expected no plan and 1 PDB", nodes[0], decision.Message(), len(decision.PDBs))
		}
	}
}
