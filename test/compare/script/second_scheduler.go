package script

import (
	"cmp"
	"slices"
)

// addSecondScheduler divides the workloads between two schedulers, and adds
// events that occur while the second scheduler's preemptors wait for victims.
func (g *generator) addSecondScheduler() {
	g.assignSchedulers()
	arrivals := slices.DeleteFunc(slices.Clone(g.Events), func(e Event) bool {
		return !g.FindWorkload(e.Workload).UsesSecondScheduler || e.Action == ScaleDown || e.Action == Delete
	})
	g.addAgentRollout(choose(g, arrivals...))
	for range g.drawInt(0, 2) {
		g.Events = append(g.Events, Event{At: choose(g, arrivals...).At + g.drawSeconds(0, 5), Action: RestartSecondScheduler})
	}
}

// assignSchedulers gives the second scheduler every other workload of each upper tier, and one
// of the low tier. The DaemonSets and lowSmall, which has the most pods, keep the default scheduler.
func (g *generator) assignSchedulers() {
	var upperTiers, lowTier []*Workload
	for i := range g.Workloads {
		switch w := &g.Workloads[i]; {
		case w.Kind == DaemonSet || w.Name == lowSmall:
		case w.Priority == PriorityLow:
			lowTier = append(lowTier, w)
		default:
			upperTiers = append(upperTiers, w)
		}
	}
	choose(g, lowTier...).UsesSecondScheduler = true

	slices.SortStableFunc(shuffle(g, upperTiers...), func(a, b *Workload) int { return cmp.Compare(a.Priority, b.Priority) })
	for index := g.drawInt(0, min(1, len(upperTiers)-1)); index < len(upperTiers); index += 2 {
		upperTiers[index].UsesSecondScheduler = true
	}
}

// addAgentRollout adds a rollout of the critical DaemonSet shortly after arrival, and renumbers its revisions by time.
func (g *generator) addAgentRollout(arrival Event) {
	g.Events = append(g.Events, Event{At: arrival.At + g.drawSeconds(0, 3), Action: Rollout, Workload: agentName, CPU: choose(g, 1, 1, 2)})
	slices.SortStableFunc(g.Events, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
	revision := 0
	for i := range g.Events {
		if event := &g.Events[i]; event.Workload == agentName {
			revision++
			event.Revision = revision
		}
	}
}
