// Package evaluate decides whether a candidate scheduler did worse than the
// baseline scheduler on the same script. docs/compare.md explains the thresholds.
package evaluate

import (
	"fmt"
	"maps"
	"slices"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

// Rule names a check.
type Rule string

// The rules.
const (
	RulePending     Rule = "pending"
	RuleLate        Rule = "late"
	RuleTakeover    Rule = "takeover"
	RuleUtilization Rule = "utilization"
	RuleUnsettled   Rule = "unsettled"
	RulePaused      Rule = "paused"
	RuleEvictions   Rule = "evictions"
)

// The rules that apply only in script.ModeSecondScheduler. They need no baseline.
const (
	RuleDisplaced Rule = "displaced"
	RuleHold      Rule = "hold"
	RuleBlocked   Rule = "blocked"
	RuleDaemonSet Rule = "daemonset"
	RuleLeftover  Rule = "leftover"
	RuleNodeWrite Rule = "node-write"
)

// Violation is a failed check.
type Violation struct {
	Rule Rule
	// Workload is empty if the check concerns the whole cluster.
	Workload string
	Message  string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s", v.Rule, v.Message) }

// Comparison is the outcome of one script on both clusters.
type Comparison struct {
	Script              *script.Script
	Baseline, Candidate *trace.Trace
}

// CheckCounts applies the rules that do not depend on how long anything took.
func (c Comparison) CheckCounts() []Violation {
	violations := slices.Concat(c.checkPending(), c.checkTakeover(), c.checkFinalUtilization(), c.checkSettled(), c.checkPauses(), CheckEvictions(c))
	if c.Script.Mode != script.ModeSecondScheduler {
		return violations
	}
	return slices.Concat(violations, c.checkDisplacements(), c.checkHoldSpecs(), c.checkVictimsHaveHolds(),
		c.checkFinalDaemonPods(), c.checkLeftovers(), c.checkNodeWrites())
}

// CheckTimes applies the rules that need an otherwise idle machine.
func (c Comparison) CheckTimes() []Violation {
	violations := slices.Concat(c.checkWaits(), c.checkMeanUtilization())
	if c.Script.Mode != script.ModeSecondScheduler {
		return violations
	}
	return slices.Concat(violations, c.checkHoldLifetimes(), c.checkBlockedPods(), c.checkDaemonReplacements())
}

// checkPending compares the pods that each upper-tier workload has running in the end.
func (c Comparison) checkPending() []Violation {
	var violations []Violation
	for _, w := range c.Script.Workloads {
		if w.Priority == script.PriorityLow {
			continue
		}
		expected, actual := c.countCurrentPods(c.Baseline, w.Name), c.countCurrentPods(c.Candidate, w.Name)
		if actual < expected && !isWorkloadBlockedByPDB(c.Candidate, w.Name) {
			violations = append(violations, Violation{RulePending, w.Name,
				fmt.Sprintf("%s has %d running or succeeded pods of its last revision, and %d under stock", w.Name, actual, expected)})
		}
	}
	return violations
}

func (c Comparison) countCurrentPods(t *trace.Trace, workload string) int {
	count, revision := 0, c.Script.FindLastRevision(workload)
	for _, pod := range t.Pods {
		if pod.Workload == workload && pod.Revision == revision && (pod.IsRunning() || pod.Succeeded) {
			count++
		}
	}
	return count
}

// isWorkloadBlockedByPDB exempts a whole workload, because a pending pod also
// stops a rollout or a StatefulSet from creating the next pods.
func isWorkloadBlockedByPDB(t *trace.Trace, workload string) bool {
	blocked := false
	for _, pod := range t.Pods {
		if pod.Workload == workload && pod.IsPending() {
			blocked = pod.LastStatus().IsBlockedByPDB()
			if !blocked {
				return false
			}
		}
	}
	return blocked
}

func (c Comparison) checkTakeover() []Violation {
	// When stock violates a PDB, the excess capacity that it frees goes to the low tier.
	anyBlocked := slices.ContainsFunc(c.Candidate.Pods, func(pod trace.Pod) bool { return pod.IsPending() && pod.LastStatus().IsBlockedByPDB() })
	namesByWorkload := map[string][]string{}
	for _, pod := range c.Candidate.Pods {
		exempt := pod.LastStatus().IsBlockedByPDB() || anyBlocked && pod.Priority == script.PriorityLow
		if pod.IsPending() && !exempt && slices.Contains(c.Candidate.StartedAfterTakeover, pod.Name) {
			namesByWorkload[pod.Workload] = append(namesByWorkload[pod.Workload], pod.Name)
		}
	}
	var violations []Violation
	for _, workload := range slices.Sorted(maps.Keys(namesByWorkload)) {
		violations = append(violations, Violation{RuleTakeover, workload,
			fmt.Sprintf("%v stayed pending until stock took over the same cluster", namesByWorkload[workload])})
	}
	return violations
}

func (c Comparison) checkSettled() []Violation {
	if c.Candidate.Settled || !c.Baseline.Settled {
		return nil
	}
	return []Violation{{Rule: RuleUnsettled,
		Message: fmt.Sprintf("pods were still changing at %.0fs; under stock they settled at %.0fs", c.Candidate.End.Seconds(), c.Baseline.End.Seconds())}}
}

// checkPauses fails on any pause, because every workload of a script is healthy.
func (c Comparison) checkPauses() []Violation {
	var violations []Violation
	for _, workload := range listPausedWorkloads(c.Candidate) {
		violations = append(violations, Violation{RulePaused, workload, "preemption was paused for " + workload})
	}
	if count := c.Candidate.PausedRejections; count > 0 && len(violations) == 0 {
		violations = append(violations, Violation{Rule: RulePaused, Message: fmt.Sprintf("preemption was rejected %d times with the reason Paused", count)})
	}
	return violations
}

func listPausedWorkloads(t *trace.Trace) []string {
	var workloads []string
	for _, pod := range t.Pods {
		if pod.Paused && !slices.Contains(workloads, pod.Workload) {
			workloads = append(workloads, pod.Workload)
		}
	}
	return workloads
}
