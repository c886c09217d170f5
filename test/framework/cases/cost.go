package cases

import (
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

const (
	gpu           = "nvidia.com/gpu"
	checkpointKey = "kube-rescheduler.dev/last-checkpoint"
)

func newJobPod(name string, age time.Duration) *builders.PodBuilder {
	return builders.Pod(name).Priority(100).OwnedBy("Job", name).RunsToCompletion().Age(age)
}

// newChoiceCase offers a pod that fills a node, or two replicas that fill another.
func newChoiceCase(name string, single *builders.PodBuilder, expectsSingle bool) Case {
	c := Case{
		Name: name,
		Cluster: builders.Group{
			newFullNode(builders.Node("a"), single),
			builders.Node("b"), newReplica("replica").CPU("2").On("b").Times(2),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("b", "replica-0", "replica-1"),
	}
	if expectsSingle {
		c.Expected = expectEviction("a", single.Obj().Name)
	}
	return c
}

func listCostCases() []Case {
	node := builders.Node
	formatAgo := func(d time.Duration) string { return time.Now().Add(-d).Format(time.RFC3339) }
	newOldJob := func() *builders.PodBuilder { return newJobPod("job", 10*time.Hour) }
	return []Case{{
		Name: "two young GPU jobs rather than an old one",
		Cluster: builders.Group{
			node("node").Resource(gpu, "6"),
			newJobPod("old", 72*time.Hour).Request(gpu, "4").On("node"),
			newJobPod("young", 2*time.Minute).Request(gpu, "1").On("node").Times(2),
		},
		Preemptor: newPreemptor().Request(gpu, "2"),
		Expected:  expectEviction("node", "young-0", "young-1"),
	}, {
		Name: "two young CPU jobs rather than a GPU job, for a pod that needs no GPU",
		Cluster: builders.Group{
			newFullNode(node("gpu").Resource(gpu, "8"), newJobPod("training", 20*time.Hour).Request(gpu, "8")),
			node("cpu"), newJobPod("young", 3*time.Minute).CPU("2").On("cpu").Times(2),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("cpu", "young-0", "young-1"),
	}, {
		Name:   "resourceWeights change which pod is larger",
		Config: "profiles: [{pluginConfig: [{name: Rescheduler, args: {resourceWeights: {nvidia.com/gpu: 1, example.com/fpga: 5}}}]}]",
		Cluster: builders.Group{
			newFullNode(node("a").Resource("example.com/fpga", "1"), newReplica("fpga").Request("example.com/fpga", "1")),
			newFullNode(node("b").Resource(gpu, "1"), newReplica("gpu").Request(gpu, "1")),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("b", "gpu"),
	}, {
		Name: "the pod that stops sooner",
		Cluster: builders.Group{
			newFullNode(node("a"), newReplica("slow").GracePeriod(3600).Age(time.Minute)),
			newFullNode(node("b"), newReplica("quick").GracePeriod(5).Age(time.Hour)),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("b", "quick"),
	}, {
		Name: "one replica of each of two services rather than both of one",
		Cluster: builders.Group{
			node("node").CPU("8"),
			newReplica("web").OwnedBy("ReplicaSet", "web").CPU("2").Age(time.Minute).On("node").Times(2),
			newReplica("api").OwnedBy("ReplicaSet", "api").CPU("2").Age(time.Hour).On("node").Times(2),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("node", "api-0", "web-0"),
	}, {
		Name: "two replicas that leave their service one, rather than two others of the same total size",
		Cluster: builders.Group{
			node("node").CPU("8"),
			newReplica("web-small").OwnedBy("ReplicaSet", "web").CPU("1").On("node"),
			newReplica("web-large").OwnedBy("ReplicaSet", "web").CPU("3").On("node"),
			newReplica("api").OwnedBy("ReplicaSet", "api").CPU("2").On("node").Times(2),
			node("other").CPU("2"), newReplica("api-2").OwnedBy("ReplicaSet", "api").CPU("2").On("other"),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("node", "api-0", "api-1"),
	}, {
		Name: "a replica of a larger service rather than another node's only replica",
		Cluster: builders.Group{
			newFullNode(node("a"), newReplica("only").Age(time.Minute)),
			newFullNode(node("b"), newReplica("web-0").OwnedBy("ReplicaSet", "web").Age(time.Hour)),
			newFullNode(node("c"), newReplica("web-1").OwnedBy("ReplicaSet", "web").Age(2*time.Hour)),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("b", "web-0"),
	}, {
		Name: "the lower pod-deletion-cost",
		Cluster: builders.Group{
			newFullNode(node("a"), newReplica("busy").Annotation(v1.PodDeletionCost, "10").Age(time.Minute)),
			node("b").CPU("8"),
			newReplica("plain").CPU("4").Age(time.Minute).On("b"),
			newReplica("idle").Annotation(v1.PodDeletionCost, "-10").CPU("4").Age(time.Hour).On("b"),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("b", "idle"),
	}, {
		Name: "a group that an unbound member has broken costs only its victim",
		Cluster: builders.Group{
			node("a").CPU("12"), newReplica("member").Label("leaderworkerset.sigs.k8s.io/group-key", "x").CPU("4").Age(time.Hour).On("a").Times(3),
			newReplica("unbound").Label("leaderworkerset.sigs.k8s.io/group-key", "x").NodeSelector("absent", "label"),
			node("b"), newReplica("replica").CPU("2").On("b").Times(2),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("a", "member-0"),
	}, {
		Name: "an annotation of podGroupKeys makes a group",
		Cluster: builders.Group{
			node("a").CPU("12"), newReplica("member").Annotation("gang.scheduling.koordinator.sh/name", "x").CPU("4").On("a").Times(3),
			node("b"), newReplica("replica").CPU("2").On("b").Times(2),
		},
		Preemptor: newPreemptor(),
		Expected:  expectEviction("b", "replica-0", "replica-1"),
	},
		newChoiceCase("two replicas rather than a DaemonSet pod", newReplica("daemon").OwnedBy("DaemonSet", "agent"), false),
		newChoiceCase("two replicas rather than a pod without a controller", builders.Pod("bare").Priority(100).Age(50*time.Hour), false),
		newChoiceCase("two replicas rather than an old job", newOldJob(), false),
		newChoiceCase("an old job with a recent checkpoint", newOldJob().Annotation(checkpointKey, formatAgo(time.Second)), true),
		newChoiceCase("a future checkpoint is ignored", newOldJob().Annotation(checkpointKey, formatAgo(-8*time.Hour)), false),
		newChoiceCase("a malformed checkpoint is ignored", newOldJob().Annotation(checkpointKey, "yesterday"), false),
		newChoiceCase("safe-to-evict false doubles the cost", newReplica("marked").Annotation("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"), false),
		newChoiceCase("do-not-disrupt doubles the cost", newReplica("marked").Annotation("karpenter.sh/do-not-disrupt", "true"), false),
	}
}
