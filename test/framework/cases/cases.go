// Package cases holds small clusters in which preemption has one correct result,
// whatever the timing. The scheduler and the kubectl plugin must both give it.
package cases

import (
	"slices"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// Case is a cluster, a pod that fits nowhere in it, and the expected result.
type Case struct {
	Name string
	// Config is a KubeSchedulerConfiguration in YAML without apiVersion and
	// kind, or "" for the default one.
	Config string
	// Cluster holds nodes, running pods, PDBs and volumes. They carry the
	// status that the kubelet and the disruption controller would give them.
	// PriorityClasses are left to builders.GetPriorityClass.
	Cluster builders.Group
	// Overcommits says that a kubelet would reject what the profile schedules.
	Overcommits bool
	Preemptor   *builders.PodBuilder
	Expected    ExpectedResult
}

// ExpectedResult is a plan, or a rejection.
type ExpectedResult struct {
	// Node is where the preemptor runs, or "" if no pod may be evicted.
	Node string
	// Victims are names in the default namespace, sorted.
	Victims []string
	// ViolatesPDB says that the plan overrides a PodDisruptionBudget.
	ViolatesPDB bool
	// Message is part of a rejection.
	Message string
}

// All returns every case, built anew.
func All() []Case {
	return slices.Concat(listVictimSelectionCases(), listRequestCases(), listFilterCases(), listProfileCases(), listPDBCases(), listNodeHealthCases(), listCrossNodeCases(), listTieBreakCases(), listCostCases())
}

func expectEviction(node string, victims ...string) ExpectedResult {
	return ExpectedResult{Node: node, Victims: victims}
}

func expectRejection(message string) ExpectedResult {
	return ExpectedResult{Message: message}
}

func newPreemptor() *builders.PodBuilder {
	return builders.Pod("preemptor").Priority(1000).CPU("4")
}

// newReplica is an ordinary pod: it has a controller, and priority 100.
func newReplica(name string) *builders.PodBuilder {
	return builders.Pod(name).Priority(100).OwnedBy("ReplicaSet", name)
}

// newFullNode is a node of 4 CPUs with one pod that takes them all.
func newFullNode(node *builders.NodeBuilder, pod *builders.PodBuilder) builders.Group {
	return builders.Group{node, pod.CPU("4").On(node.Obj().Name)}
}

// newTwoPriorityCluster is a cluster in which the given node has the cheaper victim.
func newTwoPriorityCluster(node *builders.NodeBuilder) builders.Group {
	return builders.Group{
		newFullNode(node, newReplica("cheap").Priority(1).Tolerate("")),
		newFullNode(builders.Node("other"), newReplica("costly")),
	}
}
