package cases

import (
	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// listCrossNodeCases has the conflicting pod on a node that is too small for the preemptor.
func listCrossNodeCases() []Case {
	const zone = v1.LabelTopologyZone
	newZone := func(blocker *builders.PodBuilder, more ...builders.Source) builders.Group {
		return append(builders.Group{
			builders.Node("large").Zone("east"),
			builders.Node("small").Zone("east").CPU("2"),
			blocker.CPU("1").On("small"),
			newReplica("unrelated").Priority(1).CPU("1").On("small"),
		}, more...)
	}
	newConflictingPod := func() *builders.PodBuilder { return newReplica("blocker").Label("app", "noisy") }
	evictsBlocker := expectEviction("large", "blocker")
	return []Case{{
		Name:      "the preemptor's zone-wide anti-affinity",
		Cluster:   newZone(newConflictingPod()),
		Preemptor: newPreemptor().AntiAffinity(zone, "app", "noisy"),
		Expected:  evictsBlocker,
	}, {
		Name:      "an existing pod's zone-wide anti-affinity",
		Cluster:   newZone(newReplica("blocker").AntiAffinity(zone, "app", "noisy")),
		Preemptor: newPreemptor().Label("app", "noisy"),
		Expected:  evictsBlocker,
	}, {
		Name:      "a ReadWriteOncePod claim in use on another node",
		Cluster:   newZone(newReplica("blocker").Mounts("data"), builders.Volume("data", v1.ReadWriteOncePod)),
		Preemptor: newPreemptor().Mounts("data"),
		Expected:  evictsBlocker,
	}, {
		Name:      "a victim on each of two nodes",
		Cluster:   newZone(newConflictingPod(), newReplica("existing").CPU("4").On("large")),
		Preemptor: newPreemptor().AntiAffinity(zone, "app", "noisy"),
		Expected:  expectEviction("large", "blocker", "existing"),
	}, {
		Name:      "a blocker on another node is protected by its PDB",
		Cluster:   newZone(newConflictingPod(), builders.PDB("noisy").Selects("app", "noisy").MinAvailable(1).CurrentHealthy(1)),
		Preemptor: newPreemptor().AntiAffinity(zone, "app", "noisy"),
		Expected:  expectRejection("a PodDisruptionBudget allows too few evictions (noisy)"),
	}, {
		Name:      "no pod is evicted while a pod of higher priority blocks the zone",
		Cluster:   newZone(newConflictingPod().Priority(2000), newReplica("existing").CPU("4").On("large")),
		Preemptor: newPreemptor().AntiAffinity(zone, "app", "noisy"),
		Expected:  expectRejection("anti-affinity"),
	}, {
		Name: "the pod that uses up a zone's skew",
		Cluster: newZone(newReplica("blocker").Label("app", "web"),
			newFullNode(builders.Node("west").Zone("west"), newReplica("higher").Priority(2000))),
		Preemptor: newPreemptor().Spreads(zone, "app", "web"),
		Expected:  evictsBlocker,
	}}
}
