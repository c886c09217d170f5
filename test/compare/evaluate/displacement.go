package evaluate

import (
	"fmt"
	"slices"
	"time"

	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

// propagationTimeout is the time that a scheduler on a loaded machine may need
// to see a nomination, or to restore a hold. It does not scale.
const propagationTimeout = 5 * time.Second

// checkDisplacements finds evictions that served a lower pod of the other scheduler instead of their preemptor.
func (c Comparison) checkDisplacements() []Violation {
	var violations []Violation
	for _, pod := range c.Candidate.Pods {
		if pod.Bound < 0 || pod.Bound == trace.Never || pod.Started == trace.Never {
			continue
		}
		state := buildNodeStates(c.Candidate, pod.Bound)[pod.Node]
		for _, preemptor := range state.nominatedPods {
			if pod.Priority < preemptor.Priority && c.usesSecondScheduler(pod) != c.usesSecondScheduler(preemptor) &&
				c.takesCapacity(pod, preemptor, state) && c.wasReservationVisible(pod, preemptor) {
				violations = append(violations, Violation{RuleDisplaced, preemptor.Workload, fmt.Sprintf(
					"%s (priority %d) was bound to %s at %.1fs, into capacity for which %s (priority %d) had evicted",
					pod.Name, pod.Priority, pod.Node, pod.Bound.Seconds(), preemptor.Name, preemptor.Priority)})
			}
		}
	}
	return violations
}

// takesCapacity reports whether preemptor would fit after the node's terminating pods have stopped, but for pod.
func (c Comparison) takesCapacity(pod, preemptor trace.Pod, state nodeState) bool {
	remainingPods := slices.DeleteFunc(state.listCompetitors(preemptor), func(other trace.Pod) bool {
		return other.Ended <= pod.Bound || other.UID == pod.UID
	})
	return c.canShareNode(preemptor, remainingPods) && !c.canShareNode(preemptor, append(remainingPods, pod))
}

// wasReservationVisible reports whether preemptor had evicted on pod's node, and pod's scheduler
// must have known that when it chose the node. No scheduler can prevent the remaining races.
func (c Comparison) wasReservationVisible(pod, preemptor trace.Pod) bool {
	node, nominated := preemptor.FindNomination(pod.Bound)
	firstEviction := trace.Never
	for _, victim := range c.Candidate.Pods {
		if victim.PreemptorUID == preemptor.UID && victim.Node == node {
			firstEviction = min(firstEviction, victim.Ended)
		}
	}
	reserved := max(nominated, firstEviction)
	if node != pod.Node || reserved > pod.Bound || c.wasHoldJustCleared(preemptor, pod.Bound) {
		return false
	}
	// A scheduler sees pods change in the order of the trace, so it sees a reservation before any capacity that is freed later.
	neededFreedCapacity := !c.canShareNode(pod, buildNodeStates(c.Candidate, reserved-1)[node].boundPods)
	return neededFreedCapacity || pod.Bound-reserved > propagationTimeout
}

// wasHoldJustCleared reports whether a hold of preemptor lost its node within propagationTimeout before the time.
// DefaultPreemption clears all lower nominations on the node where it preempts, whether or not they still fit.
func (c Comparison) wasHoldJustCleared(preemptor trace.Pod, at time.Duration) bool {
	for _, hold := range c.Candidate.Holds {
		if hold.PreemptorUID != preemptor.UID {
			continue
		}
		for index, status := range hold.Statuses {
			isCleared := index > 0 && status.NominatedNode == "" && hold.Statuses[index-1].NominatedNode != ""
			if isCleared && at-propagationTimeout <= status.At && status.At <= at {
				return true
			}
		}
	}
	return false
}
