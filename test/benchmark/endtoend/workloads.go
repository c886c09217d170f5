package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

type workload struct {
	name  string
	build func(*rand.Rand) (existing, pendingPods builders.Group)
	// rate is the scheduler's limit in requests a second. Zero leaves the default, 50.
	rate int
}

// perfRate is the request rate at which upstream's scheduler_perf runs the scheduler.
const perfRate = 5000

// Those with upstream's names have the nodes and pods of its scheduler_perf workloads.
var workloads = []workload{
	{name: "Burst of 250 mixed preemptors, 500 nodes x 32",
		build: burst{nodes: 500, podsPerNode: 32, priorities: 3, preemptors: 250, minCPUs: 2, maxCPUs: 12}.build},
	{name: "Burst of 250 half-node preemptors, 500 nodes x 32 of one priority",
		build: burst{nodes: 500, podsPerNode: 32, priorities: 1, preemptors: 250, minCPUs: 14, maxCPUs: 20}.build},
	{name: "Burst of 250 mixed preemptors, 5000 nodes x 30",
		build: burst{nodes: 5000, podsPerNode: 30, priorities: 3, preemptors: 250, minCPUs: 2, maxCPUs: 12}.build},
	{name: "PreemptionBasic, 1000 nodes", build: buildPreemptionBasic, rate: perfRate},
	{name: "PreemptionBasic, 1000 nodes, default rate", build: buildPreemptionBasic},
	{name: "SchedulingBasic, 500 nodes, 5000 pods", rate: perfRate, build: func(*rand.Rand) (_, _ builders.Group) {
		return newPerfCluster(500, 0), newPerfPod().Times(5000)
	}},
	{name: "PreemptionAsync, 1000 nodes, 2000 pods beside 50 preemptors", rate: perfRate, build: func(*rand.Rand) (_, _ builders.Group) {
		// The ordinary pods have too high a priority to be victims, so that all run in the end.
		return newPerfCluster(1000, 4), builders.Group{newPerfPreemptor().CPU("3").Times(50), newPerfPod().Priority(10).Times(2000)}
	}},
}

// burst is a full cluster, at which many preemptors arrive at once. The
// average running pod has about one CPU.
type burst struct {
	nodes, podsPerNode int
	priorities         int32
	preemptors         int
	minCPUs, maxCPUs   int
}

func (b burst) build(rng *rand.Rand) (existing, pendingPods builders.Group) {
	for n := range b.nodes {
		node, total := fmt.Sprint("node-", n), 0
		for p := range b.podsPerNode {
			milliCPU := []int{100, 250, 250, 500, 500, 1000, 1000, 2000, 4000}[rng.IntN(9)]
			total += milliCPU
			existing = append(existing, builders.Pod(fmt.Sprint(node, "-", p)).On(node).OwnedBy("ReplicaSet", "app").
				Priority(100*rng.Int32N(b.priorities)).CPU(fmt.Sprint(milliCPU, "m")).Age(time.Duration(rng.IntN(1e6))*time.Second))
		}
		existing = append(existing, builders.Node(node).CPU(fmt.Sprint(total, "m")))
	}
	for i := range b.preemptors {
		cpus := b.minCPUs + rng.IntN(b.maxCPUs-b.minCPUs+1)
		pendingPods = append(pendingPods, builders.Pod(fmt.Sprint("preemptor-", i)).Priority(1000).CPU(fmt.Sprint(cpus)))
	}
	return existing, pendingPods
}

func buildPreemptionBasic(*rand.Rand) (existing, pendingPods builders.Group) {
	return newPerfCluster(1000, 4), newPerfPreemptor().Times(1000)
}

func newPerfCluster(nodes, podsPerNode int) (existing builders.Group) {
	for n := range nodes {
		node := fmt.Sprint("node-", n)
		existing = append(existing, builders.Node(node).CPU("4").Memory("32Gi"),
			builders.Pod(node).On(node).CPU("900m").Memory("500Mi").GracePeriod(0).Times(podsPerNode))
	}
	return existing
}

func newPerfPreemptor() *builders.PodBuilder {
	return builders.Pod("preemptor").Priority(10).CPU("3970m").Memory("500Mi")
}

func newPerfPod() *builders.PodBuilder {
	return builders.Pod("ordinary").CPU("100m").Memory("500Mi")
}
