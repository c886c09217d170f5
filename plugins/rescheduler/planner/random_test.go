package planner_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

const (
	gpu               = "example.com/gpu"
	preemptorPriority = 50
)

// clusterShape says what a random cluster may contain.
type clusterShape struct {
	nodes, podsPerNode int
	// DefaultPreemption has no notion of the first two.
	gangs, terminating bool
	topology           bool
}

type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) app() string { return fmt.Sprint("app-", g.IntN(3)) }

func (g generator) topologyKey() string {
	return []string{v1.LabelHostname, v1.LabelTopologyZone}[g.IntN(2)]
}

func generateCluster(seed uint64, s clusterShape) (builders.Group, *v1.Pod) {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	var cluster builders.Group
	zones := 1 + g.IntN(4)
	for n := range 1 + g.IntN(s.nodes) {
		name := fmt.Sprint("node-", n)
		cpu, memory, gpus := g.IntN(2), g.IntN(3), g.IntN(2)
		count := 1 + g.IntN(s.podsPerNode)
		for p := range count {
			podCPU, podMemory, podGPUs := 1+g.IntN(4), g.IntN(5), g.IntN(3)/2
			cpu, memory, gpus = cpu+podCPU, memory+podMemory, gpus+podGPUs
			pod := g.boundPod(fmt.Sprint(name, "-", p), s).On(name).
				CPU(fmt.Sprint(podCPU)).Memory(fmt.Sprint(podMemory, "Gi")).Request(gpu, fmt.Sprint(podGPUs))
			if g.oneIn(8) {
				pod.HostPort(int32(8000 + p))
			}
			cluster = append(cluster, pod)
		}
		if s.topology && g.oneIn(3) {
			cpu, memory = cpu+8, memory+8
		}
		node := builders.Node(name).Zone(fmt.Sprint("zone-", n%zones)).MaxPods(int64(count+g.IntN(4))).
			CPU(fmt.Sprint(cpu)).Memory(fmt.Sprint(memory, "Gi")).Resource(gpu, fmt.Sprint(gpus))
		if g.oneIn(10) {
			node.Taint("dedicated", v1.TaintEffectNoSchedule)
		}
		cluster = append(cluster, node)
		if g.oneIn(5) {
			nominated := builders.Pod(name+"-nominated").CPU("1").Label("app", g.app()).Priority(preemptorPriority - 1 + g.Int32N(2)).With(nominatedTo(name))
			if s.topology && g.oneIn(3) {
				nominated.AntiAffinity(g.topologyKey(), "app", g.app())
			}
			cluster = append(cluster, nominated)
		}
	}
	for b := range g.IntN(3) {
		cluster = append(cluster, builders.PDB(fmt.Sprint("budget-", b)).Selects("app", g.app()).With(withDisruptionsAllowed(g.Int32N(3))))
	}
	return cluster, g.preemptor(s)
}

func (g generator) boundPod(name string, s clusterShape) *builders.PodBuilder {
	pod := builders.Pod(name).Label("app", g.app()).Priority([]int32{-5, 0, 0, 10, 10, 20, 100}[g.IntN(7)]).
		StartedAt(now.Add(-time.Duration(g.IntN(1e6)) * time.Second))
	pod.GracePeriod([]int64{0, 30, 30, 30, 3600}[g.IntN(5)])
	if owner := []string{"", "DaemonSet", "ReplicaSet", "ReplicaSet", "Job", "Job"}[g.IntN(6)]; owner != "" {
		pod.OwnedBy(owner, fmt.Sprint("owner-", g.IntN(20)))
	}
	if g.oneIn(3) {
		pod.RunsToCompletion()
	}
	if g.oneIn(4) {
		pod.Annotation(checkpointKey, now.Add(time.Duration(g.IntN(4000)-3000)*100*time.Second).Format(time.RFC3339))
	}
	if g.oneIn(8) {
		pod.Annotation(doNotDisruptKey, "true")
	}
	if g.oneIn(10) {
		pod.Namespace("other")
	}
	if s.gangs && g.oneIn(2) {
		gang := g.IntN(max(3, s.nodes/2))
		pod.Label(coscheduling.PodGroupLabel, fmt.Sprint("gang-", gang))
		if gang%3 == 2 {
			pod.Annotation(minAvailableKey, "2")
		}
	}
	if s.terminating && g.oneIn(6) {
		pod.With(withDeletionIn([]time.Duration{-time.Minute, 10 * time.Second, 10 * time.Second, time.Hour}[g.IntN(4)]))
	}
	if s.topology && g.oneIn(10) {
		pod.AntiAffinity(g.topologyKey(), "app", g.app())
	}
	return pod
}

func (g generator) preemptor(s clusterShape) *v1.Pod {
	pod := builders.Pod("preemptor").Priority(preemptorPriority).Label("app", g.app()).
		CPU(fmt.Sprint(2 + g.IntN(s.podsPerNode+2))).Memory(fmt.Sprint(g.IntN(s.podsPerNode+2), "Gi"))
	if g.oneIn(4) {
		pod.Request(gpu, fmt.Sprint(1+g.IntN(2)))
	}
	if g.oneIn(4) {
		pod.HostPort(8000 + g.Int32N(2))
	}
	if g.oneIn(5) {
		pod.Priority(builders.ClusterCritical)
	}
	if !s.topology {
		return pod.Obj()
	}
	if g.oneIn(3) {
		pod.AntiAffinity(g.topologyKey(), "app", g.app())
	}
	preemptor := pod.Obj()
	selector := &metav1.LabelSelector{MatchLabels: preemptor.Labels}
	for _, key := range []string{v1.LabelTopologyZone, v1.LabelHostname} {
		if g.oneIn(3) {
			preemptor.Spec.TopologySpreadConstraints = append(preemptor.Spec.TopologySpreadConstraints,
				v1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: v1.DoNotSchedule, LabelSelector: selector})
		}
	}
	if g.oneIn(4) {
		if preemptor.Spec.Affinity == nil {
			preemptor.Spec.Affinity = &v1.Affinity{}
		}
		preemptor.Spec.Affinity.PodAffinity = &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{{
			TopologyKey: g.topologyKey(), LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": g.app()}},
		}}}
	}
	return preemptor
}
