package main

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/lostwork"
)

// scenario is a cluster and the pods that then arrive in it. Nodes have 4 CPUs unless said.
type scenario struct {
	title, description string
	cluster            builders.Group
	// terminating names pods that are deleted just before the preemptors arrive.
	terminating []string
	preemptors  builders.Source
	followUp    *followUp
}

// followUp is a change made after the first outcome.
type followUp struct {
	description string
	change      func(context.Context, *controlplane.Cluster) error
}

var scenarios = []scenario{
	{
		title: "Three days of training or ten minutes",
		description: "Two nodes have 4 GPUs each. One runs a 4-GPU job that started three days ago, and the other four 1-GPU jobs " +
			"of the same priority that started ten minutes ago. A high-priority pod needs 4 GPUs.",
		cluster: builders.Group{
			builders.Node("node").Resource(lostwork.GPU, "4").Times(2),
			newGPUJob("training", "4").Age(72 * time.Hour).On("node-0"),
			newGPUJob("trial-a", "1").Age(10 * time.Minute).On("node-1"),
			newGPUJob("trial-b", "1").Age(10 * time.Minute).On("node-1"),
			newGPUJob("trial-c", "1").Age(10 * time.Minute).On("node-1"),
			newGPUJob("trial-d", "1").Age(10 * time.Minute).On("node-1"),
		},
		preemptors: newHighPriorityPod().Request(lostwork.GPU, "4"),
	},
	{
		title:       "One large pod or four small ones",
		description: "An 8-CPU node runs services: an old 4-CPU pod and four young 1-CPU pods of the same priority. A high-priority pod needs 4 CPUs.",
		cluster: builders.Group{
			builders.Node("node").CPU("8"),
			newReplica("large").CPU("4").Age(time.Hour).On("node"),
			newReplica("small").CPU("1").Age(time.Minute).On("node").Times(4),
		},
		preemptors: newHighPriorityPod(),
	},
	{
		title:       "A few cheap victims in a large cluster",
		description: "Of 400 full nodes, 4 run a batch pod of priority 1 and the rest a service pod of priority 900. Four high-priority pods need a node each.",
		cluster: builders.Group{
			newFullNodes(newReplica("service").Priority(900), 396),
			newFullNodes(newReplica("batch").Priority(1), 4),
		},
		preemptors: newHighPriorityPod().Times(4),
	},
	{
		title:       "Capacity that a terminating pod frees",
		description: "Two nodes are full. The pod on node-a is shutting down and will be gone in three seconds. A high-priority pod needs a node.",
		cluster: builders.Group{
			builders.Node("node-a"), newReplica("terminating").Priority(500).CPU("4").StopsAfter(3 * time.Second).On("node-a"),
			builders.Node("node-b"), newReplica("running").CPU("4").On("node-b"),
		},
		terminating: []string{"terminating"},
		preemptors:  newHighPriorityPod(),
	},
	{
		title:       "A PodDisruptionBudget that allows no disruption",
		description: "Two database pods fill two nodes, and their PDB requires both to be available. A high-priority pod needs a node.",
		cluster: builders.Group{
			newFullNodes(newReplica("database"), 2),
			builders.PDB("database").MinAvailable(2),
		},
		preemptors: newHighPriorityPod(),
		followUp: &followUp{
			description: "Then the PDB is changed to allow one disruption.",
			change: func(ctx context.Context, c *controlplane.Cluster) error {
				_, err := c.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault).
					Patch(ctx, "database", types.MergePatchType, []byte(`{"spec":{"minAvailable":1}}`), metav1.PatchOptions{})
				return err
			},
		},
	},
	{
		title:       "The conflicting pod is on another node",
		description: "A high-priority pod may not share a zone with a noisy pod. It would fit the zone's empty node, but the noisy pod runs on a small node next to it.",
		cluster: builders.Group{
			builders.Node("empty").Zone("east"),
			builders.Node("small").Zone("east").CPU("1"),
			newReplica("noisy").Label("app", "noisy").CPU("1").On("small"),
		},
		preemptors: newHighPriorityPod().AntiAffinity(v1.LabelTopologyZone, "app", "noisy"),
	},
	{
		title:       "A victim that fits on another node",
		description: "Two equal pods fill two nodes, and a high-priority pod needs one. An empty node is tainted, and only the pod called movable tolerates that.",
		cluster: builders.Group{
			builders.Node("node-a"), newReplica("movable").CPU("4").Tolerate("dedicated").Age(time.Hour).On("node-a"),
			builders.Node("node-b"), newReplica("immovable").CPU("4").Age(time.Minute).On("node-b"),
			builders.Node("dedicated").Taint("dedicated", v1.TaintEffectNoSchedule),
		},
		preemptors: newHighPriorityPod(),
	},
}

func newHighPriorityPod() *builders.PodBuilder {
	return builders.Pod("preemptor").Priority(1000).CPU("4")
}

func newReplica(name string) *builders.PodBuilder {
	return builders.Pod(name).Priority(100).OwnedBy("ReplicaSet", name)
}

// newGPUJob returns the only pod of a Job, with one CPU for each GPU.
func newGPUJob(name, gpus string) *builders.PodBuilder {
	return builders.Pod(name).Priority(100).OwnedBy("Job", name).CPU(gpus).Request(lostwork.GPU, gpus).
		With(func(pod *v1.Pod) { pod.Spec.RestartPolicy = v1.RestartPolicyNever })
}

// newFullNodes returns n nodes, each filled by one copy of the pod.
func newFullNodes(pod *builders.PodBuilder, n int) builders.Group {
	var group builders.Group
	for _, obj := range pod.Times(n).Objects() {
		name := obj.(*v1.Pod).Name
		group = append(group, builders.Node("node-"+name), pod.Copy(name).CPU("4").On("node-"+name))
	}
	return group
}
