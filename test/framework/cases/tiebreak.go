package cases

import (
	"time"

	v1 "k8s.io/api/core/v1"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func listTieBreakCases() []Case {
	member := func(name, gang string) *builders.PodBuilder {
		return newReplica(name).Label(coscheduling.PodGroupLabel, gang).CPU("1")
	}
	return []Case{{
		Name: "the victim that can run elsewhere",
		Cluster: builders.Group{
			newFullNode(builders.Node("a"), newReplica("immovable").Age(time.Minute)),
			newFullNode(builders.Node("b"), newReplica("movable").Tolerate("dedicated").Age(time.Hour)),
			builders.Node("dedicated").Taint("dedicated", v1.TaintEffectNoSchedule),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("b", "movable"),
	}, {
		Name: "the victim that can run elsewhere, of two on one node",
		Cluster: builders.Group{
			builders.Node("node").CPU("8"),
			newReplica("immovable").CPU("4").Age(time.Minute).On("node"),
			newReplica("movable").CPU("4").Tolerate("dedicated").Age(time.Hour).On("node"),
			builders.Node("dedicated").Taint("dedicated", v1.TaintEffectNoSchedule),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("node", "movable"),
	}, {
		Name: "three members of one gang rather than one each of three",
		Cluster: builders.Group{
			builders.Node("node").CPU("6"),
			builders.Node("rest").CPU("6").Taint("reserved", v1.TaintEffectNoSchedule),
			member("whole", "whole").Age(time.Hour).On("node").Times(3),
			member("x", "x").On("node"), member("x", "x").On("rest").Times(2),
			member("y", "y").On("node"), member("y", "y").On("rest").Times(2),
			member("z", "z").On("node"), member("z", "z").On("rest").Times(2),
		},
		Preemptor: newPreemptor().CPU("3"),
		Expected:  expectEviction("node", "whole-0", "whole-1", "whole-2"),
	}, {
		Name: "two standalone pods rather than one member of a gang of three",
		Cluster: builders.Group{
			builders.Node("gang").CPU("12"), member("member", "gang").CPU("4").On("gang").Times(3),
			builders.Node("node"), newReplica("standalone").CPU("2").On("node").Times(2),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("node", "standalone-0", "standalone-1"),
	}, {
		Name: "the preferred node",
		Cluster: builders.Group{
			newFullNode(builders.Node("a"), newReplica("young").Age(time.Minute)),
			newFullNode(builders.Node("b").Label("disk", "fast"), newReplica("old").Age(time.Hour)),
		},
		Preemptor: newPreemptor().Prefers("disk", "fast"),
		Expected:  expectEviction("b", "old"),
	}, {
		Name:      "a preference does not outweigh cost",
		Cluster:   newTwoPriorityCluster(builders.Node("node")),
		Preemptor: newPreemptor().Prefers(v1.LabelHostname, "other"),
		Expected:  expectEviction("node", "cheap"),
	}}
}
