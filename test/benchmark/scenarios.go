package main

import (
	"fmt"
	"math/rand/v2"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

type scenario struct {
	name  string
	build func(*rand.Rand) load
	// calls is how many PostFilter calls to time after the first; negative is all.
	calls int
	// churn is the share of nodes that change before each pod arrives.
	churn float64
	// configuration is Rescheduler's. DefaultPreemption always runs with its defaults.
	configuration string
	// podGroups turns the GenericWorkload feature gate on.
	podGroups bool
	// stopsClock keeps the plugin's clock at epoch, so that the ages of pods are exact.
	stopsClock bool
}

// Where DefaultPreemption takes about a second a call, fewer calls are timed.
const manyCalls, fewCalls = 100, 12

type (
	podHook       = func(*rand.Rand, *builders.PodBuilder, int, int)
	preemptorHook = func(*rand.Rand, *builders.PodBuilder)
)

func listScenarios() []scenario {
	large := func(name string, calls int, l layout) scenario {
		l.nodes, l.podsPerNode = 5000, 32
		return scenario{name: name, calls: calls, build: l.build}
	}
	sized := func(nodes, pods int) scenario {
		return scenario{name: fmt.Sprintf("%d nodes x %d mixed pods", nodes, pods), calls: manyCalls, build: layout{nodes: nodes, podsPerNode: pods}.build}
	}
	churning, observing := large("a tenth of nodes change between calls", manyCalls, layout{}), large("Observe mode", manyCalls, layout{})
	churning.churn = 0.1
	observing.configuration = "profiles: [{pluginConfig: [{name: Rescheduler, args: {mode: Observe}}]}]"
	native := large("native pod groups", 3*fewCalls, layout{pod: joinPodGroup, extra: newPodGroups(5000)})
	native.podGroups = true
	batch := large("5000 nodes x 32 batch pods", manyCalls, layout{app: setLowestPriority, pod: convertToBatchPod})
	batch.stopsClock = true
	small := sized(10, 32)
	small.calls = 12 // More would leave nothing to evict.

	return []scenario{
		small, sized(500, 32), sized(5000, 32), sized(15000, 32), sized(1000, 110), batch, churning,
		large("half-node preemptors", manyCalls, layout{preemptor: requestCPUs(14, 20)}),
		large("one priority, mixed sizes", manyCalls, layout{app: setLowestPriority}),
		large("one priority, half-node preemptors", manyCalls, layout{app: setLowestPriority, preemptor: requestCPUs(14, 20)}),
		large("identical pods and nodes", manyCalls, layout{app: func(a *app) { a.priority, a.milliCPU, a.memory = 0, 1000, 4096 }}),
		large("1000 budgets, open", 3*fewCalls, layout{pdbs: ptr.To[int32](3)}),
		large("1000 budgets, all spent", fewCalls, layout{pdbs: ptr.To[int32](0)}),
		large("no plan: resources", 3*fewCalls, layout{preemptor: requestCPUs(14, 20), app: func(a *app) {
			if a.milliCPU > 250 {
				a.priority = topPriority
			}
		}}),
		large("no plan: anti-affinity", fewCalls, layout{pod: forFirstPodOfNode(addConflictLabel(topPriority)), preemptor: addAntiAffinity(v1.LabelHostname)}),
		large("anti-affinity", 3*fewCalls, layout{pod: forOnePodIn(32, addConflictLabel(-1)), preemptor: addAntiAffinity(v1.LabelHostname)}),
		large("topology spread", 3*fewCalls, layout{pod: forOnePodIn(500, addSpreadLabel), preemptor: addTopologySpread}),
		large("victims on other nodes", fewCalls, layout{pod: forOnePodIn(80, addNumberedConflictLabel), preemptor: addZoneAntiAffinity}),
		large("affinity to a lower pod", 3*fewCalls, layout{pod: forOnePodIn(320, addConflictLabel(0)), preemptor: addAffinity}),
		large("host port", manyCalls, layout{pod: forFirstPodOfNode(addHostPort), preemptor: func(_ *rand.Rand, p *builders.PodBuilder) { p.HostPort(80) }}),
		large("gangs", manyCalls, layout{pod: joinGang}),
		native,
		large("no plan: a DRA device", fewCalls, layout{extra: newUnsatisfiableClaim(), preemptor: addDeviceClaim}),
		large("protected PriorityClass", manyCalls, layout{extra: []runtime.Object{protectedClass}, pod: forOnePodIn(4, setProtectedClass)}),
		large("victims that can move", manyCalls, layout{preemptor: requestCPUs(3, 12), node: func(b *builders.NodeBuilder, n int) {
			if n%50 == 0 {
				b.With(addFreeCapacity)
			}
		}}),
		large("preemptor pinned to a node", manyCalls, layout{preemptor: func(rng *rand.Rand, p *builders.PodBuilder) { p.PinnedTo(formatNodeName(rng.IntN(5000))) }}),
		{name: "worst search: 500 x 250 near-equal, 6 resources", calls: fewCalls, build: layout{
			nodes: 500, podsPerNode: 250,
			pod: func(rng *rand.Rand, p *builders.PodBuilder, _, _ int) {
				setNearEqualRequests(rng, p.Priority(rng.Int32N(3)), 1)
			},
			preemptor: func(rng *rand.Rand, p *builders.PodBuilder) { setNearEqualRequests(rng, p, 20+rng.IntN(60)) },
		}.build},
		observing,
	}
}
