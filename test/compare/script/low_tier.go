package script

import "slices"

// The low-tier workloads that upper tiers have anti-affinity to.
const (
	lowSmall = "low-small"
	lowCache = "low-cache"
)

// backlogCount is the number of low-tier pods that are pending at the start.
const backlogCount = 3

// addLowTier fills all CPU that the preexisting upper tiers leave.
func (g *generator) addLowTier() {
	freeCPU := g.NodeCount * NodeCPU
	for _, w := range g.Workloads {
		if w.Preexisting {
			freeCPU -= w.Replicas * w.CPU
		}
	}
	add := func(w Workload) {
		w.Priority, w.Preexisting = PriorityLow, true
		if w.Constraint == "" {
			w.Constraint = Unconstrained
		}
		freeCPU -= w.Replicas * w.CPU
		g.Workloads = append(g.Workloads, w)
	}

	if slices.ContainsFunc(g.Workloads, func(w Workload) bool { return w.AntiAffinityTarget == lowCache }) {
		// DefaultPreemption evicts on one node only, so it needs at most one target in each zone.
		add(Workload{Name: lowCache, Kind: Deployment, CPU: 1, Replicas: ZoneCount,
			Constraint: ZoneAntiAffinity, AntiAffinityTarget: lowCache, GracePeriod: g.chooseSeconds(5, 30, 60)})
	}
	if slices.ContainsFunc(g.Workloads, func(w Workload) bool { return w.Constraint == HostPort }) {
		add(Workload{Name: "low-proxy", Kind: Deployment, CPU: 1, Replicas: g.NodeCount * 2 / 3,
			Constraint: HostPort, GracePeriod: g.chooseSeconds(0, 10, 30)})
	}
	if g.drawBool(50) {
		// The cheapest victims are in one zone, which conflicts with a zone spread.
		add(Workload{Name: "low-zonal", Kind: Deployment, CPU: 2, Replicas: g.NodeCount / ZoneCount,
			Constraint: FirstZoneOnly, GracePeriod: g.chooseSeconds(0, 3)})
	}

	gracePeriods := shuffle(g, g.chooseSeconds(0, 5), g.chooseSeconds(5, 10), g.chooseSeconds(15, 30), MaxGracePeriod)
	shareCPU := freeCPU / 4
	add(Workload{Name: "low-large", Kind: choose(g, Deployment, StatefulSet), CPU: 3, Replicas: shareCPU / 3, GracePeriod: gracePeriods[0]})
	add(Workload{Name: "low-job", Kind: Job, CPU: 2, Replicas: shareCPU / 2, GracePeriod: gracePeriods[1]})
	add(Workload{Name: "low-protected", Kind: Deployment, CPU: 2, Replicas: shareCPU / 2, GracePeriod: gracePeriods[2],
		MaxUnavailable: g.drawInt(1, 4), ReadyDelay: g.chooseSeconds(0, 5)})
	// Pods of 1 CPU come last, because they fill every node exactly.
	add(Workload{Name: lowSmall, Kind: Deployment, CPU: 1, Replicas: freeCPU + backlogCount, GracePeriod: gracePeriods[3]})
}
