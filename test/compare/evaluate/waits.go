package evaluate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

// waitSlack covers the scheduler's maximum backoff of 10 seconds and a restart. It does not scale.
const waitSlack = 20 * time.Second

// cohort is the pods that a workload created between one of its events and the next.
type cohort struct {
	workload   string
	eventIndex int
}

type podWait struct {
	pod      trace.Pod
	duration time.Duration
}

// checkWaits compares the k-th shortest wait of each upper-tier cohort on the two sides.
func (c Comparison) checkWaits() []Violation {
	baseline, candidate := c.groupWaits(c.Baseline, c.measureBaselineWait), c.groupWaits(c.Candidate, c.measureCandidateWait)
	var violations []Violation
	for key, waits := range candidate {
		for k, wait := range slices.Backward(waits) {
			// A pod without a counterpart, such as a victim's replacement, is compared with the longest wait.
			var expected time.Duration
			if others := baseline[key]; len(others) > 0 {
				expected = others[min(k, len(others)-1)].duration
			}
			if wait.duration-c.computeTolerance() > expected {
				violations = append(violations, Violation{RuleLate, key.workload, fmt.Sprintf(
					"%s waited %.0fs, and its counterpart under stock %.0fs; the tolerance is %.0fs",
					wait.pod.Name, wait.duration.Seconds(), expected.Seconds(), c.computeTolerance().Seconds())})
				break
			}
		}
	}
	slices.SortFunc(violations, func(a, b Violation) int { return cmp.Compare(a.Message, b.Message) })
	return violations
}

func (c Comparison) computeTolerance() time.Duration {
	return c.Script.Scale(script.MaxGracePeriod) + waitSlack
}

func (c Comparison) groupWaits(t *trace.Trace, measureWait func(trace.Pod) time.Duration) map[cohort][]podWait {
	cohorts := map[cohort][]podWait{}
	for _, pod := range t.Pods {
		if hasComparableWait(pod) {
			key := cohort{pod.Workload, c.Script.FindLastEvent(pod.Workload, pod.Created)}
			cohorts[key] = append(cohorts[key], podWait{pod, measureWait(pod)})
		}
	}
	for _, waits := range cohorts {
		slices.SortFunc(waits, func(a, b podWait) int { return cmp.Compare(a.duration, b.duration) })
	}
	return cohorts
}

// hasComparableWait excludes the low tier, where chance decides which pods wait.
func hasComparableWait(pod trace.Pod) bool {
	return pod.Priority > script.PriorityLow && pod.Created >= 0
}

func (c Comparison) measureBaselineWait(pod trace.Pod) time.Duration {
	if pod.IsPending() {
		return trace.Never
	}
	return c.Baseline.FindWaitEnd(pod) - pod.Created
}

// measureCandidateWait leaves out the time in which the pod was blocked by a
// PDB, or was nominated to capacity that a competitor then took.
func (c Comparison) measureCandidateWait(pod trace.Pod) time.Duration {
	end := c.Candidate.FindWaitEnd(pod)
	wait := end - pod.Created
	for _, period := range splitWait(pod, end) {
		switch {
		case period.blockedByPDB:
			wait -= period.to - period.from
		case period.node != "":
			wait -= min(c.measureDisplacement(pod, period), c.computeTolerance())
		}
	}
	return wait
}

// waitPeriod is a part of a wait with one nomination.
type waitPeriod struct {
	from, to     time.Duration
	node         string
	blockedByPDB bool
}

func splitWait(pod trace.Pod, end time.Duration) []waitPeriod {
	var periods []waitPeriod
	for _, status := range pod.Statuses {
		if len(periods) > 0 {
			last := &periods[len(periods)-1]
			if last.node == status.NominatedNode && last.blockedByPDB == status.IsBlockedByPDB() {
				continue
			}
			last.to = status.At
		}
		periods = append(periods, waitPeriod{status.At, end, status.NominatedNode, status.IsBlockedByPDB()})
	}
	return periods
}

// measureDisplacement returns how much of a nomination was lost to competitors.
// Under any scheduler the pod then needs new victims, and another grace period.
func (c Comparison) measureDisplacement(pod trace.Pod, period waitPeriod) time.Duration {
	// A competitor's nomination can be written just after the pod's is cleared.
	const writeDelay = 2 * time.Second
	isInPeriod := func(at time.Duration) bool { return period.from <= at && at <= period.to+writeDelay }
	nominationLost := period.to < c.Candidate.FindWaitEnd(pod)
	hasZoneSpread := c.Script.FindWorkload(pod.Workload).Constraint == script.ZoneSpread

	var lost time.Duration
	for _, other := range c.Candidate.Pods {
		if other.Name == pod.Name || other.Priority < pod.Priority {
			continue
		}
		startedOnNode := other.Node == period.node && isInPeriod(other.Started)
		nominatedToNode := other.Priority > pod.Priority && slices.ContainsFunc(other.Statuses, func(s trace.Status) bool {
			return s.NominatedNode == period.node && isInPeriod(s.At)
		})
		changedSkew := hasZoneSpread && other.Workload == pod.Workload && (isInPeriod(other.Started) || isInPeriod(other.Ended))
		switch {
		case nominationLost && (startedOnNode || nominatedToNode || changedSkew):
			return period.to - period.from
		case startedOnNode && other.Priority > pod.Priority && other.Started < period.to:
			// The pod preempted again on the same node.
			lost = max(lost, other.Started-period.from)
		}
	}
	return lost
}
