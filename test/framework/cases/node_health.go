package cases

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func listNodeHealthCases() []Case {
	const taint = "draining"
	tainted := func() *builders.NodeBuilder { return builders.Node("node").Taint(taint, v1.TaintEffectNoExecute) }
	newSingleNodeCluster := func(node *builders.NodeBuilder) builders.Group {
		return newFullNode(node, newReplica("cheap").Tolerate(""))
	}
	unreachable := func() *builders.NodeBuilder {
		return builders.Node("node").Ready(v1.ConditionUnknown).Taint(v1.TaintNodeUnreachable, v1.TaintEffectNoSchedule)
	}
	notReady := func() *builders.NodeBuilder {
		return builders.Node("node").Ready(v1.ConditionFalse).Taint(v1.TaintNodeNotReady, v1.TaintEffectNoSchedule)
	}
	cheap, costly := expectEviction("node", "cheap"), expectEviction("other", "costly")

	all := []Case{
		{Name: "a taint tolerated forever", Cluster: newTwoPriorityCluster(tainted()), Preemptor: newPreemptor().Tolerate(taint), Expected: cheap},
		{Name: "a healthy node rather than an unreachable one", Cluster: newTwoPriorityCluster(unreachable()), Preemptor: newPreemptor().Tolerate(""), Expected: costly},
		{Name: "never an unreachable node", Cluster: newSingleNodeCluster(unreachable()), Preemptor: newPreemptor().Tolerate(""), Expected: expectRejection("their node is unreachable")},
		{Name: "a healthy node rather than one that is not ready", Cluster: newTwoPriorityCluster(notReady()), Preemptor: newPreemptor().Tolerate(""), Expected: costly},
		{Name: "a node that is not ready as a last resort", Cluster: newSingleNodeCluster(notReady()), Preemptor: newPreemptor().Tolerate(""), Expected: cheap},
	}
	shortToleration := expectRejection("1 node(s) with a NoExecute taint that the pod does not tolerate for minTolerationSeconds")
	for _, toleration := range []struct {
		seconds    int64
		onOnlyNode ExpectedResult
	}{{3, shortToleration}, {300, shortToleration}, {600, cheap}} {
		name := fmt.Sprintf("a taint tolerated for %d s", toleration.seconds)
		all = append(all,
			Case{Name: name + " beside a healthy node", Cluster: newTwoPriorityCluster(tainted()), Preemptor: newPreemptor().TolerateFor(taint, toleration.seconds), Expected: costly},
			Case{Name: name + " on the only node", Cluster: newSingleNodeCluster(tainted()), Preemptor: newPreemptor().TolerateFor(taint, toleration.seconds), Expected: toleration.onOnlyNode},
		)
	}
	return all
}
