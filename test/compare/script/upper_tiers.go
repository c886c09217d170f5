package script

import (
	"fmt"
	"strings"
	"time"
)

const (
	upperWorkloadCount = 7
	// surgePercent is the maxSurge of every Deployment.
	surgePercent = 50
	// maxOrderedReplicas limits a StatefulSet that starts or replaces one pod at a time.
	maxOrderedReplicas = 3
)

// lifecycle is the sequence of events of one workload.
type lifecycle int

const (
	lifecycleBurst lifecycle = iota
	lifecycleScaling
	lifecycleRollout
	lifecycleDeletion
)

// placement is a constraint, and the low-tier workload that it conflicts with, if any.
type placement struct {
	constraint Constraint
	target     string
}

func (g *generator) addUpperTiers() {
	// No placement is used twice, so two upper-tier workloads never compete for one host port.
	placements := shuffle(g,
		placement{constraint: Unconstrained}, placement{constraint: Unconstrained}, placement{constraint: Unconstrained},
		placement{constraint: ZoneSpread}, placement{constraint: ZoneSpread}, placement{constraint: HostSpread},
		placement{constraint: HostAntiAffinity}, placement{constraint: ZoneAntiAffinity}, placement{constraint: HostPort},
		placement{HostAntiAffinity, lowSmall}, placement{ZoneAntiAffinity, lowCache})
	remainingCPU := g.NodeCount * (NodeCPU - maxDaemonCPU) * upperTierPercent / 100
	at := g.drawSeconds(0, 20)
	for index, placement := range placements[:upperWorkloadCount] {
		lifecycle := choose(g, lifecycleBurst, lifecycleBurst, lifecycleBurst, lifecycleScaling, lifecycleScaling,
			lifecycleRollout, lifecycleRollout, lifecycleDeletion)
		w := g.drawWorkload(index, placement, lifecycle)
		for w.Replicas > 0 && computePeakCPU(w, lifecycle) > remainingCPU {
			w.Replicas--
		}
		if w.Replicas < 2 {
			continue
		}
		remainingCPU -= computePeakCPU(w, lifecycle)
		g.addLifecycle(w, lifecycle, at)

		// Half of the workloads arrive while the previous one waits for its victims.
		at += g.drawSeconds(0, 4)
		if g.drawBool(50) {
			at = g.drawSeconds(0, arrivalSeconds)
		}
	}
}

func (g *generator) drawWorkload(index int, placement placement, lifecycle lifecycle) Workload {
	w := Workload{
		Kind: choose(g, Deployment, Deployment, StatefulSet), Priority: choose(g, PriorityBatch, PriorityService, PriorityHigh),
		CPU: choose(g, 1, 2, 2, 3), Replicas: g.drawInt(3, 9), Constraint: placement.constraint,
		GracePeriod: g.chooseSeconds(0, 5, 10, 30, 60), ReadyDelay: g.chooseSeconds(0, 0, 5, 20),
	}
	switch {
	case lifecycle == lifecycleBurst && g.drawBool(35):
		w.Kind, w.RunTime, w.ReadyDelay = Job, g.drawSeconds(10, 30), 0
	case g.drawBool(30):
		w.MaxUnavailable = g.drawInt(1, 2)
	}
	if w.Kind == StatefulSet && lifecycle == lifecycleRollout {
		w.Replicas = maxOrderedReplicas
	}
	w.Name = fmt.Sprintf("%s%d", strings.ToLower(string(w.Kind)), index)

	switch w.Constraint {
	case HostSpread, HostAntiAffinity, HostPort:
		w.Replicas = min(w.Replicas, g.NodeCount/3)
	case ZoneAntiAffinity:
		w.Replicas = ZoneCount - 1 // The last zone is for the surge of a rollout.
	}
	if w.Constraint == HostAntiAffinity || w.Constraint == ZoneAntiAffinity {
		w.AntiAffinityTarget = placement.target
		if placement.target == "" {
			w.AntiAffinityTarget = w.Name
		}
	}
	// These rollouts wait for each old pod to stop, so long delays would add up to many minutes.
	if lifecycle == lifecycleRollout && (w.Kind == StatefulSet || w.Constraint == ZoneAntiAffinity) {
		w.GracePeriod, w.ReadyDelay = min(w.GracePeriod, 10*time.Second), min(w.ReadyDelay, 5*time.Second)
	}
	return w
}

func computePeakCPU(w Workload, lifecycle lifecycle) int {
	replicas := w.Replicas
	if lifecycle == lifecycleRollout && w.Kind == Deployment {
		replicas += (w.Replicas*surgePercent + 99) / 100
	}
	return replicas * w.CPU
}

// addLifecycle adds the workload and its events. The argument's Replicas is its peak count.
func (g *generator) addLifecycle(w Workload, lifecycle lifecycle, at time.Duration) {
	// The short delay ends while pods wait for victims, and the long one after most have started.
	delay := choose(g, g.drawSeconds(1, 5), g.drawSeconds(20, 35))
	switch lifecycle {
	case lifecycleBurst:
		g.Events = append(g.Events, Event{At: at, Action: Create, Workload: w.Name})
	case lifecycleDeletion:
		g.Events = append(g.Events,
			Event{At: at, Action: Create, Workload: w.Name}, Event{At: at + delay, Action: Delete, Workload: w.Name})
	case lifecycleScaling:
		g.Events = append(g.Events, Event{At: at, Action: ScaleUp, Workload: w.Name, Replicas: w.Replicas})
		if g.drawBool(70) {
			g.Events = append(g.Events, Event{At: at + delay, Action: ScaleDown, Workload: w.Name, Replicas: w.Replicas / 2})
		}
		w.Preexisting, w.Replicas = true, 1
	case lifecycleRollout:
		g.addRollout(w.Name, at, w.CPU)
		w.Preexisting = true
	}
	g.Workloads = append(g.Workloads, w)
}
