package evaluate

import (
	"slices"
	"time"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

// nodeState is a node's pods at one time of a trace.
type nodeState struct {
	// boundPods includes the terminating ones.
	boundPods []trace.Pod
	// nominatedPods has each pending pod once that is nominated to the node or has a hold on it.
	nominatedPods []trace.Pod
}

// buildNodeStates returns the state of every node by name.
func buildNodeStates(t *trace.Trace, at time.Duration) map[string]nodeState {
	states := map[string]nodeState{}
	addNomination := func(pod trace.Pod, node string) {
		state := states[node]
		if node != "" && !slices.ContainsFunc(state.nominatedPods, func(other trace.Pod) bool { return other.UID == pod.UID }) {
			state.nominatedPods = append(state.nominatedPods, pod)
			states[node] = state
		}
	}
	for _, pod := range t.Pods {
		if pod.Bound <= at && at < pod.Released {
			state := states[pod.Node]
			state.boundPods = append(state.boundPods, pod)
			states[pod.Node] = state
		}
		node, _ := pod.FindNomination(at)
		addNomination(pod, node)
	}
	for _, hold := range t.Holds {
		if node, _ := hold.FindNomination(at); node != "" {
			if preemptor, found := t.FindPod(hold.PreemptorUID); found && preemptor.IsPendingAt(at) {
				addNomination(preemptor, node)
			}
		}
	}
	return states
}

// listCompetitors returns the other pods that pod must leave capacity for: those that
// are bound, and those that are nominated with at least its priority.
func (s nodeState) listCompetitors(pod trace.Pod) []trace.Pod {
	nominatedPods := slices.DeleteFunc(slices.Clone(s.nominatedPods), func(other trace.Pod) bool { return other.Priority < pod.Priority })
	return slices.DeleteFunc(append(nominatedPods, s.boundPods...), func(other trace.Pod) bool { return other.UID == pod.UID })
}

// canShareNode reports whether CPU, host ports and anti-affinity allow pod on a node with the other pods.
func (c Comparison) canShareNode(pod trace.Pod, others []trace.Pod) bool {
	w, cpu := c.Script.FindWorkload(pod.Workload), pod.CPU
	for _, other := range others {
		cpu += other.CPU
		if hasNodeConflict(w, c.Script.FindWorkload(other.Workload)) {
			return false
		}
	}
	return cpu <= script.NodeCPU
}

func hasNodeConflict(a, b script.Workload) bool {
	return a.Constraint == script.HostPort && b.Constraint == script.HostPort || a.AntiAffinityTarget == b.Name || b.AntiAffinityTarget == a.Name
}

func hasZoneConflict(a, b script.Workload) bool {
	return a.Constraint == script.ZoneAntiAffinity && a.AntiAffinityTarget == b.Name ||
		b.Constraint == script.ZoneAntiAffinity && b.AntiAffinityTarget == a.Name
}

func (c Comparison) usesSecondScheduler(pod trace.Pod) bool {
	return c.Script.FindWorkload(pod.Workload).UsesSecondScheduler
}
