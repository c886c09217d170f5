package cases

import (
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func listPDBCases() []Case {
	const exhausted = "1 node(s) where a PodDisruptionBudget allows too few evictions (database)"
	database := func() *builders.PodBuilder { return newReplica("database").Priority(1).Label("app", "database") }
	newPDB := func(name string, minAvailable, healthy int32) *builders.PDBBuilder {
		return builders.PDB(name).Selects("app", "database").MinAvailable(minAvailable).CurrentHealthy(healthy)
	}
	newProtectedCluster := func(more ...builders.Source) builders.Group {
		return append(builders.Group{newFullNode(builders.Node("node"), database()), newPDB("database", 1, 1)}, more...)
	}
	override := ExpectedResult{Node: "node", Victims: []string{"database"}, ViolatesPDB: true}
	return []Case{{
		Name:      "every victim is under an exhausted PDB",
		Cluster:   newProtectedCluster(),
		Preemptor: newPreemptor(),
		Expected:  expectRejection(exhausted),
	}, {
		Name: "an empty selector covers a pod without labels",
		Cluster: builders.Group{
			newFullNode(builders.Node("node"), newReplica("database")),
			builders.PDB("database").MinAvailable(1).CurrentHealthy(1),
		},
		Preemptor: newPreemptor(),
		Expected:  expectRejection(exhausted),
	}, {
		Name: "a plan needs two victims and the PDB allows one",
		Cluster: builders.Group{
			builders.Node("node"), database().CPU("2").On("node").Times(2), newPDB("database", 1, 2),
		},
		Preemptor: newPreemptor(),
		Expected:  expectRejection(exhausted),
	}, {
		Name:      "a pod under two PDBs needs a disruption from both",
		Cluster:   newProtectedCluster(newPDB("lenient", 0, 1)),
		Preemptor: newPreemptor(),
		Expected:  expectRejection(exhausted),
	}, {
		Name:      "a pod under two PDBs is evicted when both allow it",
		Cluster:   builders.Group{newFullNode(builders.Node("node"), database()), newPDB("one", 0, 1), newPDB("two", 0, 1)},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("node", "database"),
	}, {
		Name: "an unready pod is evicted although its PDB allows no disruption",
		Cluster: newProtectedCluster(
			newFullNode(builders.Node("other"), database().Copy("unready").Unready()),
		),
		Preemptor: newPreemptor(),
		Expected:  expectEviction("other", "unready"),
	}, {
		Name:      "a costlier victim rather than a PDB violation",
		Cluster:   newProtectedCluster(newFullNode(builders.Node("other"), newReplica("costly"))),
		Preemptor: newPreemptor(),
		Expected:  expectEviction("other", "costly"),
	}, {
		Name:      "a critical pod violates a PDB as a last resort",
		Cluster:   newProtectedCluster(),
		Preemptor: newPreemptor().Priority(builders.ClusterCritical),
		Expected:  override,
	}, {
		Name:      "a critical pod respects a PDB where it can",
		Cluster:   newProtectedCluster(newFullNode(builders.Node("other"), newReplica("costly"))),
		Preemptor: newPreemptor().Priority(builders.ClusterCritical),
		Expected:  expectEviction("other", "costly"),
	}, {
		Name:      "budgetOverridePriority lets an ordinary pod violate a PDB",
		Config:    "profiles: [{pluginConfig: [{name: Rescheduler, args: {budgetOverridePriority: 1000}}]}]",
		Cluster:   newProtectedCluster(),
		Preemptor: newPreemptor(),
		Expected:  override,
	}}
}
