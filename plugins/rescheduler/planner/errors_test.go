package planner_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func TestAnyFilterErrorFailsTheDecision(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "")
	errFilter := errors.New("the filter failed")
	rejectCrowdedNode := func(node fwk.NodeInfo) *fwk.Status {
		if len(node.GetPods()) > 1 {
			return fwk.NewStatus(fwk.Unschedulable, "the node has several pods")
		}
		return nil
	}
	h.customFilter = rejectCrowdedNode
	h.setCluster(builders.Node("a"), builders.Pod("on-a").On("a").Times(4), builders.Node("b"), builders.Pod("on-b").On("b").Times(4))
	request := *h.newRequest(newHighPriorityPod().CPU("1").Obj())

	runCount, failingRun := 0, 0
	h.customFilter = func(node fwk.NodeInfo) *fwk.Status {
		runCount++
		if runCount == failingRun {
			return fwk.AsStatus(errFilter)
		}
		return rejectCrowdedNode(node)
	}
	decision, err := h.planner.Plan(h.context(), request)
	require.NoError(t, err)
	require.Len(t, decision.Plan.Victims, 3)

	for run := range runCount {
		runCount, failingRun = 0, run+1
		decision, err := h.planner.Plan(h.context(), request)
		require.ErrorIs(t, err, errFilter, "failingRun=%d", failingRun)
		require.Nil(t, decision, "failingRun=%d", failingRun)
	}
	runCount, failingRun = 0, 1
	_, err = h.planner.ValidateNomination(h.context(), request, "a")
	require.ErrorIs(t, err, errFilter)
}
