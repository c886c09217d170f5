package main

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

const (
	appLabel       = "app"
	appCount       = 1000
	namespaceCount = 50
	zoneCount      = 3
	// Preemptors outrank every running pod but those at topPriority.
	preemptorPriority = 5000
	topPriority       = 10000
)

var epoch = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

// load is a cluster, and the pods that arrive at it.
type load struct {
	objects     []runtime.Object
	pendingPods iter.Seq[*v1.Pod]
}

// app is a workload: its pods are alike and spread at random.
type app struct {
	index            int
	milliCPU, memory int64 // MiB
	priority         int32
}

func (a app) name() string      { return fmt.Sprint("app-", a.index) }
func (a app) namespace() string { return fmt.Sprint("team-", a.index%namespaceCount) }

func newRandomApp(rng *rand.Rand, index int) app {
	milliCPU := []int64{100, 250, 250, 500, 500, 1000, 1000, 2000, 4000}[rng.IntN(9)]
	return app{
		index: index, milliCPU: milliCPU, memory: milliCPU << rng.IntN(4),
		priority: []int32{0, 0, 100, 100, 100, 500, 1000, 1000, 2000, topPriority}[rng.IntN(10)],
	}
}

// layout describes a generated cluster. Every node is just large enough for its pods.
type layout struct {
	nodes, podsPerNode int
	// The hooks are optional. They vary an app, a running pod, a node or a preemptor.
	app       func(*app)
	pod       func(rng *rand.Rand, pod *builders.PodBuilder, node, slot int)
	node      func(builder *builders.NodeBuilder, node int)
	preemptor func(rng *rand.Rand, pod *builders.PodBuilder)
	// pdbs gives every app a PDB that allows this number of disruptions.
	pdbs  *int32
	extra []runtime.Object
}

func (l layout) build(rng *rand.Rand) load {
	cluster := append([]runtime.Object(nil), l.extra...)
	all := make([]app, appCount)
	for i := range all {
		all[i] = newRandomApp(rng, i)
		if l.app != nil {
			l.app(&all[i])
		}
		if l.pdbs != nil {
			cluster = append(cluster, builders.PDB(all[i].name()).Namespace(all[i].namespace()).Selects(appLabel, all[i].name()).
				With(func(b *policyv1.PodDisruptionBudget) { b.Status.DisruptionsAllowed = *l.pdbs }).Obj())
		}
	}
	for n := range l.nodes {
		cluster = l.appendNode(cluster, rng, all, n)
	}
	seed := rng.Uint64()
	return load{objects: cluster, pendingPods: func(yield func(*v1.Pod) bool) {
		rng := rand.New(rand.NewPCG(seed, 0))
		for i := 0; i < 100*appCount && yield(l.newPreemptor(rng, i)); {
			i++
		}
	}}
}

func (l layout) appendNode(cluster []runtime.Object, rng *rand.Rand, all []app, n int) []runtime.Object {
	name, used := formatNodeName(n), v1.ResourceList{}
	for slot := range l.podsPerNode {
		a := all[rng.IntN(len(all))]
		builder := builders.Pod(fmt.Sprintf("%s-%d-%d", a.name(), n, slot)).Namespace(a.namespace()).On(name).
			Label(appLabel, a.name()).Label("pod-template-hash", fmt.Sprint(a.index*7919)).OwnedBy("ReplicaSet", a.name()).
			Priority(a.priority).CPU(fmt.Sprint(a.milliCPU, "m")).Memory(fmt.Sprint(a.memory, "Mi"))
		if l.pod != nil {
			l.pod(rng, builder, n, slot)
		}
		pod := builder.Obj()
		if pod.Status.StartTime == nil {
			pod.Status.StartTime = &metav1.Time{Time: epoch.Add(-time.Duration(rng.IntN(1e6)) * time.Second)}
		}
		for resource, request := range pod.Spec.Containers[0].Resources.Requests {
			request.Add(used[resource])
			used[resource] = request
		}
		cluster = append(cluster, pod)
	}
	node := builders.Node(name).Zone(fmt.Sprint("zone-", n%zoneCount)).MaxPods(int64(l.podsPerNode + 16))
	for resource, amount := range used {
		node.Resource(resource, amount.String())
	}
	if l.node != nil {
		l.node(node, n)
	}
	return append(cluster, node.Obj())
}

// newPreemptor asks for 1 to 12 CPUs; the average running pod has about 1.
func (l layout) newPreemptor(rng *rand.Rand, i int) *v1.Pod {
	milliCPU := 1000 + 250*rng.Int64N(45)
	pod := builders.Pod(fmt.Sprint("preemptor-", i)).Namespace("team-0").OwnedBy("Job", fmt.Sprint("job-", i)).
		Priority(preemptorPriority).CPU(fmt.Sprint(milliCPU, "m")).Memory(fmt.Sprint(milliCPU<<rng.IntN(3), "Mi"))
	if l.preemptor != nil {
		l.preemptor(rng, pod)
	}
	return pod.Obj()
}

func formatNodeName(n int) string { return fmt.Sprint("node-", n) }
