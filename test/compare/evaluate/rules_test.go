package evaluate

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

const (
	pdbMessage = "a PodDisruptionBudget allows too few evictions"
	second     = time.Second
	never      = trace.Never
)

// newComparison returns two equal traces in which Pods[0], of the workload web, waits for 10 seconds.
func newComparison() Comparison {
	newTrace := func() *trace.Trace {
		return &trace.Trace{Pods: []trace.Pod{newPod("web", script.PriorityService, 10*second)}, End: 400 * second, Settled: true}
	}
	return Comparison{Baseline: newTrace(), Candidate: newTrace(), Script: &script.Script{
		NodeCount: 12, TimeScale: 1,
		Workloads: []script.Workload{{Name: "web", Priority: script.PriorityService}, {Name: "low"}},
		Events:    []script.Event{{Action: script.Create, Workload: "web"}},
	}}
}

func newPod(workload string, priority int32, started time.Duration) trace.Pod {
	return trace.Pod{Name: workload + "-0", Workload: workload, Priority: priority, CPU: 1, Node: "node-a", Started: started, Ended: never}
}

func addLowPods(t *trace.Trace, count int, template trace.Pod) {
	for range count {
		template.Name, template.Workload = fmt.Sprint("low-", len(t.Pods)), "low"
		t.Pods = append(t.Pods, template)
	}
}

func addVictims(t *trace.Trace, count, cpu int) {
	addLowPods(t, count, trace.Pod{CPU: cpu, Evicted: true})
}

func setWait(t *trace.Trace, started time.Duration, statuses ...trace.Status) {
	t.Pods[0].Started, t.Pods[0].Statuses = started, statuses
}

// addCompetitor makes web wait for 130 seconds, and lose its first node after 60 to a pod of the priority.
func addCompetitor(c Comparison, priority int32) {
	setWait(c.Candidate, 130*second, trace.Status{NominatedNode: "node-a"}, trace.Status{At: 60 * second, NominatedNode: "node-b"})
	c.Candidate.Pods = append(c.Candidate.Pods, newPod("competitor", priority, 60*second))
}

func requireViolatedRules(t *testing.T, c Comparison, expected []Rule) {
	t.Helper()
	violations := slices.Concat(c.CheckCounts(), c.CheckTimes())
	var actual []Rule
	for _, violation := range violations {
		actual = append(actual, violation.Rule)
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("violations are %v, expected the rules %v", violations, expected)
	}
}

func TestRules(t *testing.T) {
	for name, test := range map[string]struct {
		change   func(Comparison)
		expected []Rule
	}{
		"equal traces":          {func(Comparison) {}, nil},
		"pod stays pending":     {func(c Comparison) { setWait(c.Candidate, never) }, []Rule{RulePending, RuleLate}},
		"pending on both sides": {func(c Comparison) { setWait(c.Candidate, never); setWait(c.Baseline, never) }, nil},
		"pending for a PDB":     {func(c Comparison) { setWait(c.Candidate, never, trace.Status{Message: pdbMessage}) }, nil},
		"pending after a PDB has recovered": {func(c Comparison) {
			setWait(c.Candidate, never, trace.Status{Message: pdbMessage}, trace.Status{At: 20 * second, Message: "other"})
		}, []Rule{RulePending, RuleLate}},
		"rollout is incomplete": {func(c Comparison) {
			c.Script.Events = append(c.Script.Events, script.Event{Action: script.Rollout, Workload: "web", Revision: 1})
			c.Baseline.Pods[0].Revision = 1
		}, []Rule{RulePending}},

		"later by the tolerance":           {func(c Comparison) { setWait(c.Candidate, 90*second) }, nil},
		"later by more than the tolerance": {func(c Comparison) { setWait(c.Candidate, 91*second) }, []Rule{RuleLate}},
		"tolerance follows the time scale": {func(c Comparison) { c.Script.TimeScale = 0.5; setWait(c.Candidate, 61*second) }, []Rule{RuleLate}},
		"late because of a PDB": {func(c Comparison) {
			setWait(c.Candidate, 200*second, trace.Status{Message: pdbMessage}, trace.Status{At: 150 * second, NominatedNode: "node-a"})
		}, nil},
		"displaced by a higher priority": {func(c Comparison) { addCompetitor(c, script.PriorityHigh) }, nil},
		"displaced by a lower priority":  {func(c Comparison) { addCompetitor(c, script.PriorityBatch) }, []Rule{RuleLate}},
		"one slow pod under stock excuses only one": {func(c Comparison) {
			c.Baseline.Pods = append(c.Baseline.Pods, newPod("web", script.PriorityService, 200*second))
			c.Candidate.Pods = append(c.Candidate.Pods, newPod("web", script.PriorityService, 200*second))
			setWait(c.Candidate, 200*second)
		}, []Rule{RuleLate}},

		"takeover starts a pod": {func(c Comparison) {
			addLowPods(c.Candidate, 1, trace.Pod{Started: never, Ended: never})
			c.Candidate.StartedAfterTakeover = []string{"low-1"}
		}, []Rule{RuleTakeover}},
		"takeover violates a PDB": {func(c Comparison) {
			setWait(c.Candidate, never, trace.Status{Message: pdbMessage})
			addLowPods(c.Candidate, 1, trace.Pod{Started: never, Ended: never})
			c.Candidate.StartedAfterTakeover = []string{"web-0", "low-1"}
		}, nil},

		"low tier within the margin": {func(c Comparison) { addLowPods(c.Baseline, 6, trace.Pod{CPU: 1, Ended: never}) }, nil},
		"low tier beyond the margin": {func(c Comparison) { addLowPods(c.Baseline, 7, trace.Pod{CPU: 1, Ended: never}) }, []Rule{RuleUtilization}},
		"low tier starts late": {func(c Comparison) {
			addLowPods(c.Baseline, 30, trace.Pod{CPU: 1, Ended: never})
			addLowPods(c.Candidate, 30, trace.Pod{CPU: 1, Started: 200 * second, Ended: never})
		}, []Rule{RuleUtilization}},
		"cluster does not settle": {func(c Comparison) { c.Candidate.Settled = false }, []Rule{RuleUnsettled}},
		"pause event":             {func(c Comparison) { c.Candidate.Pods[0].Paused = true }, []Rule{RulePaused}},
		"Paused rejection":        {func(c Comparison) { c.Candidate.PausedRejections = 1 }, []Rule{RulePaused}},

		"evictions within the margin": {func(c Comparison) { addVictims(c.Baseline, 30, 1); addVictims(c.Candidate, 40, 1) }, nil},
		"more victims":                {func(c Comparison) { addVictims(c.Baseline, 30, 2); addVictims(c.Candidate, 60, 1) }, []Rule{RuleEvictions}},
		"larger victims":              {func(c Comparison) { addVictims(c.Baseline, 30, 1); addVictims(c.Candidate, 30, 3) }, []Rule{RuleEvictions}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newComparison()
			test.change(c)
			requireViolatedRules(t, c, test.expected)
		})
	}
}

func TestSmallExcessOfEvictionsFailsInTotal(t *testing.T) {
	excess, evictionLoop := newComparison(), newComparison()
	addVictims(excess.Baseline, 30, 1)
	addVictims(excess.Candidate, 34, 1)
	addVictims(evictionLoop.Baseline, 500, 1)
	evictionLoop.Baseline.Settled = false

	if violations := CheckEvictions(excess); len(violations) > 0 {
		t.Errorf("one seed has the violations %v, expected none", violations)
	}
	if len(CheckEvictions(append(slices.Repeat([]Comparison{excess}, 30), evictionLoop)...)) == 0 {
		t.Error("30 seeds with 13% more evictions have no violation")
	}
}

func TestSummaryCountsLostTimeOnlyForJobs(t *testing.T) {
	c := newComparison()
	c.Script.Workloads[1].Kind = script.Job
	addLowPods(c.Candidate, 2, trace.Pod{CPU: 2, Started: -5 * second, Ended: 20 * second, Evicted: true})
	c.Candidate.Pods[0].Ended, c.Candidate.Pods[0].Evicted = 100*second, true

	var summary Summary
	summary.AddTrace(c.Script, c.Candidate)
	if summary.EvictionCount != 3 || summary.EvictedCPU != 5 || summary.LostRunningTime != 50*second || summary.FindWaitQuantile(1) != 10*second {
		t.Errorf("summary is %+v, expected 3 evictions, 5 CPUs, 50s lost and a wait of 10s", summary)
	}
}
