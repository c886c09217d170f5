package planner_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func TestFilterRunsAreLimitedBeforeAPlanExists(t *testing.T) {
	t.Parallel()
	const nodeCount, podsPerNode = 200, 30
	// The limit, plus a greedy reprieve in two orders on the half of the nodes that reach it.
	const maxRuns = 2500 + nodeCount*podsPerNode
	h := startHarness(t, "")
	var runs atomic.Int64
	h.customFilter = func(node fwk.NodeInfo) *fwk.Status {
		runs.Add(1)
		if len(node.GetPods()) > 0 {
			return fwk.NewStatus(fwk.Unschedulable, "the node is not empty")
		}
		return nil
	}
	decide := func(cluster ...builders.Source) *planner.Decision {
		h.setCluster(cluster...)
		runs.Store(0)
		decision := h.decide(newHighPriorityPod().CPU("1"))
		if runs.Load() > maxRuns {
			t.Errorf("the filter ran %d times, expected at most %d", runs.Load(), maxRuns)
		}
		return decision
	}
	blocked := builders.Group{
		builders.PDB("exhausted").Selects("app", "none"),
		builders.PDB("limited").Selects("app", "some").With(withDisruptionsAllowed(podsPerNode - 1)),
	}
	for i := range nodeCount {
		node := fmt.Sprint("node-", i)
		blocked = append(blocked, builders.Node(node), builders.Pod(node).On(node).Label("app", []string{"none", "some"}[i%2]).Times(podsPerNode))
	}

	decision := decide(blocked)
	expected := []planner.ReasonCount{{Reason: reason.PDB, NodeCount: nodeCount, Detail: "exhausted, limited"}}
	if decision.Plan != nil || !slices.Equal(decision.Reasons, expected) || len(decision.PDBs) != 2 {
		t.Errorf("actual reasons %+v and %d PDBs, expected %+v and 2", decision.Reasons, len(decision.PDBs), expected)
	}

	// This node has the highest lower bound, so it is searched after the limit is reached.
	plan := decide(blocked, builders.Node("last"), newNodeFillingPod("last").Priority(50), builders.Pod("small").On("last").Priority(50).Times(3)).Plan
	if plan == nil {
		t.Fatal("no plan, expected one on node last")
	}
	if plan.Node != "last" || len(plan.Victims) != 4 || plan.Optimal {
		t.Errorf("actual victims %v on %s, optimal: %t; expected 4 on last, not optimal", listNames(plan.Victims), plan.Node, plan.Optimal)
	}
}
