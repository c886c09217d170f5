package scheduler

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// otherSchedulerName is a scheduler that no test runs. Evicting one of its pods requires a hold.
const otherSchedulerName = "another-scheduler"

// newHighPriorityPod is a pod that needs a whole node.
func newHighPriorityPod(name string) *builders.PodBuilder {
	return builders.Pod(name).Priority(1000).CPU("4")
}

// newLowPriorityPod is a pod that fills a node.
func newLowPriorityPod(name string) *builders.PodBuilder {
	return builders.Pod(name).Priority(1).CPU("4")
}

// newFullNode is a node with the pod on it.
func newFullNode(node string, pod *builders.PodBuilder) builders.Group {
	return builders.Group{builders.Node(node), pod.On(node)}
}

// newFullNodes is n nodes, NAME-0 and so on, each with a copy of the pod of that same name.
func newFullNodes(n int, pod *builders.PodBuilder) (group builders.Group) {
	for i := range n {
		name := fmt.Sprintf("%s-%d", pod.Obj().Name, i)
		group = append(group, newFullNode(name, pod.Copy(name)))
	}
	return group
}

// withArgs configures the default profile with ReschedulerArgs in YAML's flow style.
func withArgs(args string) controlplane.SchedulerOptions {
	return controlplane.SchedulerOptions{Config: "profiles: [{pluginConfig: [{name: Rescheduler, args: {" + args + "}}]}]"}
}

// withSchedulerName configures a scheduler with one profile.
func withSchedulerName(schedulerName string) controlplane.SchedulerOptions {
	return controlplane.SchedulerOptions{Config: "profiles: [{schedulerName: " + schedulerName + "}]"}
}

// asSecondScheduler configures the one profile "second" with ReschedulerArgs in YAML's flow style.
func asSecondScheduler(args string) controlplane.SchedulerOptions {
	return controlplane.SchedulerOptions{Config: "profiles: [{schedulerName: second, pluginConfig: [{name: Rescheduler, args: {" + args + "}}]}]"}
}

// newReservedNode returns the tainted node that retryPod needs.
func newReservedNode() *builders.NodeBuilder {
	return builders.Node("reserved").Taint("reserved", v1.TaintEffectNoSchedule)
}

func waitForReplicas(t *testing.T, c *clustertest.Cluster, replicaSet string, n int) []*v1.Pod {
	t.Helper()
	return c.WaitForPods(n, builders.ReplicaSetLabel, replicaSet, controlplane.Running())
}

const exhaustedPDBMessage = "a PodDisruptionBudget allows too few evictions (covered)"

func newCoveredPod(name string) *builders.PodBuilder {
	return newLowPriorityPod(name).Label("app", "covered")
}

func newCoveringPDB(minAvailable int32) *builders.PDBBuilder {
	return builders.PDB("covered").Selects("app", "covered").MinAvailable(minAvailable)
}

// newLargeOrSmallVictimsNode is a node on which DefaultPreemption evicts the four small pods.
func newLargeOrSmallVictimsNode(node string) builders.Group {
	return builders.Group{
		builders.Node(node).CPU("8"),
		newLowPriorityPod(node + "-large").Age(time.Hour).On(node),
		newLowPriorityPod(node + "-small").CPU("1").Age(time.Minute).On(node).Times(4),
	}
}
