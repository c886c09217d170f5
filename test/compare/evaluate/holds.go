package evaluate

import (
	"fmt"
	"slices"

	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

// checkHoldSpecs compares each hold with its preemptor.
func (c Comparison) checkHoldSpecs() []Violation {
	var violations []Violation
	for _, hold := range c.Candidate.Holds {
		var problem string
		preemptor, found := c.Candidate.FindPod(hold.PreemptorUID)
		switch {
		case !found || !c.usesSecondScheduler(preemptor):
			problem = fmt.Sprintf("has the preemptor UID %q, which is not a pod of the second scheduler", hold.PreemptorUID)
		case hold.CPU != preemptor.CPU || hold.Priority != preemptor.Priority:
			problem = fmt.Sprintf("has %d CPUs and priority %d, but its preemptor %s has %d and %d",
				hold.CPU, hold.Priority, preemptor.Name, preemptor.CPU, preemptor.Priority)
		case hold.Node != "":
			problem = "was bound to " + hold.Node
		default:
			continue
		}
		violations = append(violations, Violation{RuleHold, preemptor.Workload, fmt.Sprintf("placeholder %s %s", hold.Name, problem)})
	}
	return violations
}

// checkVictimsHaveHolds requires a hold before each eviction of the second scheduler.
func (c Comparison) checkVictimsHaveHolds() []Violation {
	var violations []Violation
	for _, victim := range c.Candidate.Pods {
		preemptor, found := c.Candidate.FindPod(victim.PreemptorUID)
		if !found || !c.usesSecondScheduler(preemptor) {
			continue
		}
		// The hold need not exist any more: the preemptor can be bound or deleted while the request is in flight.
		if !slices.ContainsFunc(c.Candidate.Holds, func(hold trace.Pod) bool {
			return hold.PreemptorUID == preemptor.UID &&
				slices.ContainsFunc(hold.Statuses, func(s trace.Status) bool { return s.NominatedNode != "" && s.At <= victim.Ended })
		}) {
			violations = append(violations, Violation{RuleHold, preemptor.Workload,
				fmt.Sprintf("%s was evicted at %.1fs, before %s had a hold", victim.Name, victim.Ended.Seconds(), preemptor.Name)})
		}
	}
	return violations
}

// checkHoldLifetimes finds holds that outlive the wait of their preemptor.
func (c Comparison) checkHoldLifetimes() []Violation {
	var violations []Violation
	for _, hold := range c.Candidate.Holds {
		preemptor, found := c.Candidate.FindPod(hold.PreemptorUID)
		if excess := min(hold.Released, c.Candidate.End) - min(preemptor.Bound, preemptor.Ended, c.Candidate.End); found && excess > waitSlack {
			violations = append(violations, Violation{RuleHold, preemptor.Workload, fmt.Sprintf(
				"placeholder %s existed for %.0fs after %s was bound or deleted; the tolerance is %.0fs",
				hold.Name, excess.Seconds(), preemptor.Name, waitSlack.Seconds())})
		}
	}
	return violations
}

func (c Comparison) checkLeftovers() []Violation {
	var violations []Violation
	for _, hold := range c.Candidate.Holds {
		if c.Candidate.Settled && hold.Released == trace.Never {
			preemptor, _ := c.Candidate.FindPod(hold.PreemptorUID)
			violations = append(violations, Violation{RuleLeftover, preemptor.Workload,
				fmt.Sprintf("placeholder %s of %s exists after the cluster has settled", hold.Name, preemptor.Name)})
		}
	}
	return violations
}

// checkNodeWrites also covers leftover taints, because a script's nodes start with none.
func (c Comparison) checkNodeWrites() []Violation {
	writes := c.Candidate.NodeWrites
	if len(writes) == 0 {
		return nil
	}
	return []Violation{{Rule: RuleNodeWrite,
		Message: fmt.Sprintf("nodes were updated %d times, first %s at %.1fs", len(writes), writes[0].Node, writes[0].At.Seconds())}}
}
