package script

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// maxDaemonCPU is the most that DaemonSets request on one node.
	maxDaemonCPU = 3
	// upperTierPercent limits the other upper-tier pods, rollout surge included, to
	// a share of the remaining CPU, so that each of them fits after preemption.
	upperTierPercent = 50
	// arrivalSeconds is the period in which the workloads' first events occur.
	arrivalSeconds = 60
	// agentName is the name of the DaemonSet that every script has.
	agentName = "agent"
)

type generator struct {
	Script
	random *rand.Rand
}

// Generate returns the script of a seed, with every duration multiplied by timeScale.
func Generate(mode Mode, seed uint64, timeScale float64) *Script {
	g := &generator{Script{Mode: mode, Seed: seed, TimeScale: timeScale}, rand.New(rand.NewPCG(seed, 0))}
	g.NodeCount = ZoneCount * g.drawInt(4, 8)
	g.addDaemonSets()
	g.addUpperTiers()
	g.addLowTier()
	g.addRestarts()
	if mode == ModeSecondScheduler {
		// It draws last, so a seed has the same workloads in both modes.
		g.addSecondScheduler()
	}

	slices.SortStableFunc(g.Events, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
	for i := range g.Events {
		g.Events[i].At = g.Scale(g.Events[i].At)
	}
	for i := range g.Workloads {
		w := &g.Workloads[i]
		w.GracePeriod, w.ReadyDelay, w.RunTime = g.Scale(w.GracePeriod), g.Scale(w.ReadyDelay), g.Scale(w.RunTime)
	}
	return &g.Script
}

// addDaemonSets adds a system-critical DaemonSet that usually rolls out, and
// sometimes a second DaemonSet that arrives on the full cluster.
func (g *generator) addDaemonSets() {
	agent := Workload{
		Name: agentName, Kind: DaemonSet, Priority: PriorityCritical, CPU: 1, Replicas: g.NodeCount, Constraint: Unconstrained,
		GracePeriod: g.chooseSeconds(5, 10, 15), ReadyDelay: g.chooseSeconds(0, 3), Preexisting: true,
	}
	g.Workloads = append(g.Workloads, agent)
	if g.drawBool(75) {
		g.addRollout(agent.Name, g.drawSeconds(0, 20), choose(g, 1, 1, 2))
	}
	if g.drawBool(40) {
		logger := agent
		logger.Name, logger.Priority, logger.Preexisting = "logger", choose(g, PriorityDaemon, PriorityCritical), false
		created := g.drawSeconds(0, arrivalSeconds/2)
		g.Workloads = append(g.Workloads, logger)
		g.Events = append(g.Events, Event{At: created, Action: Create, Workload: logger.Name})
		if g.drawBool(50) {
			g.Events = append(g.Events, Event{At: created + g.drawSeconds(2, 5), Action: Rollout, Workload: logger.Name, Revision: 1, CPU: logger.CPU})
		}
	}
}

// addRollout adds a rollout, and sometimes a second edit while it is in progress.
func (g *generator) addRollout(workload string, at time.Duration, cpu int) {
	g.Events = append(g.Events, Event{At: at, Action: Rollout, Workload: workload, Revision: 1, CPU: cpu})
	if g.drawBool(40) {
		g.Events = append(g.Events, Event{At: at + g.drawSeconds(3, 18), Action: Rollout, Workload: workload, Revision: 2, CPU: cpu})
	}
}

// addRestarts kills the scheduler shortly after other events, when evictions are likely to be in flight.
func (g *generator) addRestarts() {
	for range g.drawInt(0, 2) {
		g.Events = append(g.Events, Event{At: choose(g, g.Events...).At + g.drawSeconds(0, 2), Action: RestartScheduler})
	}
}

func (g *generator) drawInt(low, high int) int { return low + g.random.IntN(high-low+1) }

func (g *generator) drawBool(truePercent int) bool { return g.random.IntN(100) < truePercent }

func (g *generator) drawSeconds(low, high int) time.Duration {
	return time.Duration(g.drawInt(low*10, high*10)) * time.Second / 10
}

func (g *generator) chooseSeconds(options ...time.Duration) time.Duration {
	return choose(g, options...) * time.Second
}

func choose[T any](g *generator, options ...T) T { return options[g.random.IntN(len(options))] }

func shuffle[T any](g *generator, items ...T) []T {
	g.random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
