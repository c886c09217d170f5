// Package burst measures the work that is lost when a burst of preemptors arrives at a full cluster.
package burst

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/lostwork"
)

const (
	preemptorPriority = 1000
	// stopDelay is the part of the default grace period that a victim uses.
	stopDelay = 5 * time.Second
	// replicaSetsPerSize is the number of services that share the pods of one size.
	replicaSetsPerSize = 20

	cpusPerGPU      = 8
	memoryGiBPerGPU = 64
)

// Each entry of a mix is equally likely.
var (
	gpuMix          = expandWeights([][2]int{{1, 10}, {2, 5}, {4, 3}, {8, 2}})
	cpuMix          = expandWeights([][2]int{{1, 6}, {2, 6}, {4, 4}, {8, 3}, {16, 1}})
	preemptorCPUMix = []int{1, 2, 3, 4, 6, 8, 12, 16}
	memoryPerCPUMix = []int{2, 4}
)

// expandWeights takes pairs of a value and its weight.
func expandWeights(pairs [][2]int) (mix []int) {
	for _, pair := range pairs {
		mix = append(mix, slices.Repeat([]int{pair[0]}, pair[1])...)
	}
	return mix
}

// size is the requests of a pod, or the capacity of a node.
type size struct{ cpus, memoryGiB, gpus int }

// Scenario describes a full cluster and a burst.
type Scenario struct {
	Name                      string
	NodeCount, PreemptorCount int

	nodeSize      size
	restartPolicy v1.RestartPolicy
	targets       []target
}

// The scenarios. BatchJobs and Services have the same sizes and ages for a seed.
var (
	GPUJobs = Scenario{
		Name: "GPU jobs", NodeCount: 100, PreemptorCount: 60, nodeSize: size{96, 768, 8}, restartPolicy: v1.RestartPolicyNever,
		targets: []target{{"10x fewer GPU-hours", gpuHours, 0.1}},
	}
	BatchJobs = Scenario{
		Name: "Batch jobs", NodeCount: 150, PreemptorCount: 120, nodeSize: size{32, 128, 0}, restartPolicy: v1.RestartPolicyNever,
		targets: []target{{"4x fewer CPU-hours", cpuHours, 0.25}},
	}
	Services = Scenario{
		Name: "Services", NodeCount: 150, PreemptorCount: 120, nodeSize: size{32, 128, 0}, restartPolicy: v1.RestartPolicyAlways,
		targets: []target{{"no more CPUs evicted", evictedCPUs, 1}, {"at most 15% more evictions", evictions, 1.15}},
	}
)

// generate returns nodes whose CPUs and GPUs are all requested, their pods with ages relative to now, and the preemptors.
func (s Scenario) generate(seed uint64, now time.Time) (cluster, preemptors builders.Group) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range s.NodeCount {
		name := fmt.Sprint("node-", i)
		node := builders.Node(name).CPU(strconv.Itoa(s.nodeSize.cpus)).Memory(fmt.Sprint(s.nodeSize.memoryGiB, "Gi"))
		if s.nodeSize.gpus > 0 {
			node.Resource(lostwork.GPU, strconv.Itoa(s.nodeSize.gpus))
		}
		cluster = append(cluster, node)
		for free := s.nodeSize; free.cpus > 0; {
			var requests size
			if free.gpus > 0 {
				requests = drawGPUSize(random, free.gpus)
			} else {
				requests = drawCPUSize(random, cpuMix, free.cpus)
			}
			free.cpus, free.gpus = free.cpus-requests.cpus, free.gpus-requests.gpus
			cluster = append(cluster, s.buildPod("running", len(cluster), requests).StartedAt(now.Add(-lostwork.DrawAge(random))).On(name))
		}
	}
	for i := range s.PreemptorCount {
		var requests size
		if s.nodeSize.gpus > 0 && i%3 != 0 {
			requests = drawGPUSize(random, s.nodeSize.gpus)
		} else {
			requests = drawCPUSize(random, preemptorCPUMix, s.nodeSize.cpus)
		}
		preemptors = append(preemptors, s.buildPod("preemptor", i, requests).Priority(preemptorPriority))
	}
	return cluster, preemptors
}

func (s Scenario) buildPod(prefix string, index int, requests size) *builders.PodBuilder {
	name := fmt.Sprint(prefix, "-", index)
	pod := builders.Pod(name).CPU(strconv.Itoa(requests.cpus)).Memory(fmt.Sprint(requests.memoryGiB, "Gi")).StopsAfter(stopDelay).
		With(func(pod *v1.Pod) { pod.Spec.RestartPolicy = s.restartPolicy })
	if requests.gpus > 0 {
		pod.Request(lostwork.GPU, strconv.Itoa(requests.gpus))
	}
	if s.restartPolicy == v1.RestartPolicyAlways {
		return pod.OwnedBy("ReplicaSet", fmt.Sprintf("%s-%dcpu-%dgi-%d", prefix, requests.cpus, requests.memoryGiB, index%replicaSetsPerSize))
	}
	return pod.OwnedBy("Job", name)
}

func drawGPUSize(random *rand.Rand, maxGPUs int) size {
	gpus := drawAtMost(random, gpuMix, maxGPUs)
	return size{gpus * cpusPerGPU, gpus * memoryGiBPerGPU, gpus}
}

func drawCPUSize(random *rand.Rand, mix []int, maxCPUs int) size {
	cpus := drawAtMost(random, mix, maxCPUs)
	return size{cpus, cpus * memoryPerCPUMix[random.IntN(len(memoryPerCPUMix))], 0}
}

// drawAtMost returns an entry of the sorted mix that does not exceed limit.
func drawAtMost(random *rand.Rand, mix []int, limit int) int {
	count, _ := slices.BinarySearch(mix, limit+1)
	return mix[random.IntN(count)]
}
