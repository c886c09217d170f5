package cases

import (
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func listVictimSelectionCases() []Case {
	const insufficientVictims = "1 node(s) where evicting every pod of lower priority frees too little"
	node := builders.Node
	return []Case{{
		Name: "one old large pod rather than four young small ones",
		Cluster: builders.Group{
			node("node").CPU("8"),
			newReplica("large").CPU("4").Age(time.Hour).On("node"),
			newReplica("small").CPU("1").Age(time.Minute).On("node").Times(4),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("node", "large"),
	}, {
		Name: "two pods of low priority rather than one of higher",
		Cluster: builders.Group{
			node("node").CPU("8"),
			newReplica("large").CPU("4").On("node"),
			newReplica("small").Priority(1).CPU("2").On("node").Times(2),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("node", "small-0", "small-1"),
	}, {
		Name: "the one pod that frees both CPU and memory",
		Cluster: builders.Group{
			node("node").CPU("6"),
			newReplica("both").CPU("2").Memory("6Gi").Age(time.Hour).On("node"),
			newReplica("cpu").CPU("3").Memory("1Gi").Age(time.Minute).On("node"),
			newReplica("memory").CPU("1").Memory("9Gi").Age(time.Minute).On("node"),
		},
		Preemptor: newPreemptor().CPU("2").Memory("6Gi"),
		Expected:  expectEviction("node", "both"),
	}, {
		Name:      "not on a node whose taint the pod does not tolerate",
		Cluster:   newTwoPriorityCluster(node("node").Taint("dedicated", v1.TaintEffectNoSchedule)),
		Preemptor: newPreemptor(),
		Expected:  expectEviction("other", "costly"),
	}, {
		Name:      "not on a cordoned node",
		Cluster:   newTwoPriorityCluster(node("node").Cordoned()),
		Preemptor: newPreemptor(),
		Expected:  expectEviction("other", "costly"),
	}, {
		Name: "a critical DaemonSet pod runs on its tainted and cordoned node",
		Cluster: builders.Group{
			newFullNode(node("node").Cordoned().Taint("dedicated", v1.TaintEffectNoSchedule), newReplica("existing")),
			newFullNode(node("other"), newReplica("cheap").Priority(1)),
		},
		Preemptor: newPreemptor().Priority(builders.NodeCritical).OwnedBy("DaemonSet", "agent").PinnedTo("node").
			Tolerate("dedicated").Tolerate(v1.TaintNodeUnschedulable),
		Expected: expectEviction("node", "existing"),
	}, {
		Name: "an ordinary pod rather than a DaemonSet or mirror pod beside it",
		Cluster: builders.Group{
			node("node").CPU("12"),
			newReplica("ordinary").CPU("4").Age(time.Hour).On("node"),
			newReplica("daemon").OwnedBy("DaemonSet", "agent").CPU("4").Age(time.Minute).On("node"),
			builders.Pod("mirror").Mirror().CPU("4").Age(time.Minute).On("node"),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("node", "ordinary"),
	}, {
		Name: "an ordinary pod rather than a DaemonSet or mirror pod on another node",
		Cluster: builders.Group{
			newFullNode(node("a"), builders.Pod("mirror").Mirror().Age(time.Minute)),
			newFullNode(node("b"), newReplica("daemon").OwnedBy("DaemonSet", "agent").Age(time.Minute)),
			newFullNode(node("c"), newReplica("ordinary").Age(time.Hour)),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("c", "ordinary"),
	}, {
		Name:      "never a mirror pod",
		Cluster:   newFullNode(node("node"), builders.Pod("mirror").Mirror()),
		Preemptor: newPreemptor().Priority(builders.NodeCritical),
		Expected:  expectRejection("1 node(s) where a static pod holds the capacity"),
	}, {
		Name:      "the critical-pod annotation does not allow preemption",
		Cluster:   newFullNode(node("node"), newReplica("existing").Priority(0)),
		Preemptor: newPreemptor().Priority(0).Annotation("scheduler.alpha.kubernetes.io/critical-pod", ""),
		Expected:  expectRejection(insufficientVictims),
	}, {
		Name:      "the critical-pod annotation protects no pod",
		Cluster:   newFullNode(node("node"), newReplica("existing").Annotation("scheduler.alpha.kubernetes.io/critical-pod", "")),
		Preemptor: newPreemptor(),
		Expected:  expectEviction("node", "existing"),
	}, {
		Name:      "never a pod of equal priority",
		Cluster:   newFullNode(node("node"), newReplica("existing").Priority(1000)),
		Preemptor: newPreemptor(),
		Expected:  expectRejection(insufficientVictims),
	}, {
		Name:      "never for a pod whose preemptionPolicy is Never",
		Cluster:   newFullNode(node("node"), newReplica("existing")),
		Preemptor: newPreemptor().NeverPreempts(),
		Expected:  expectRejection("preemptionPolicy=Never"),
	}}
}
