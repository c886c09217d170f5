package evaluate

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

const heldNode = "node-a0"

// holdFixture is a comparison on one full node. At 10s web, of the second scheduler, is nominated and gets
// a hold. At 11s it evicts a victim of the same size, which stops at 100s. Then web is bound.
type holdFixture struct{ Comparison }

func newHoldFixture() holdFixture {
	t := &trace.Trace{End: 400 * second, Settled: true}
	// One trace is on both sides, so only the rules without a baseline can fail.
	f := holdFixture{Comparison{Baseline: t, Candidate: t, Script: &script.Script{
		Mode: script.ModeSecondScheduler, NodeCount: 1, TimeScale: 1,
		Workloads: []script.Workload{
			{Name: "web", Priority: script.PriorityService, UsesSecondScheduler: true},
			{Name: "agent", Priority: script.PriorityCritical, Kind: script.DaemonSet},
			{Name: "victim"}, {Name: "filler"}, {Name: "other"},
		},
	}}}
	f.addPod("agent", 1, -second, -second).TargetNode = heldNode
	f.addPod("filler", 5, -second, -second)
	victim := f.addPod("victim", 4, -second, -second)
	victim.Ended, victim.Released, victim.Evicted, victim.PreemptorUID = 11*second, 100*second, true, "web"
	nomination := []trace.Status{{At: 10 * second, NominatedNode: heldNode}}
	f.addPod("web", 4, 10*second, 101*second).Statuses = nomination
	t.Holds = []trace.Pod{{
		Name: "hold", PreemptorUID: "web", Priority: script.PriorityService, CPU: 4, Statuses: nomination,
		Created: 10 * second, Bound: never, Started: never, Ended: 102 * second, Released: 102 * second,
	}}
	return f
}

// addPod adds a pod that has the name of its workload. The pointer is valid until the next call.
func (f holdFixture) addPod(workload string, cpu int, created, bound time.Duration) *trace.Pod {
	pod := trace.Pod{
		UID: types.UID(workload), Name: workload, Workload: workload, Priority: f.findWorkload(workload).Priority, CPU: cpu,
		Created: created, Bound: bound, Started: bound, Ended: never, Released: never,
	}
	if bound != never {
		pod.Node = heldNode
	}
	f.Candidate.Pods = append(f.Candidate.Pods, pod)
	return &f.Candidate.Pods[len(f.Candidate.Pods)-1]
}

func (f holdFixture) findPod(name string) *trace.Pod {
	return &f.Candidate.Pods[slices.IndexFunc(f.Candidate.Pods, func(pod trace.Pod) bool { return pod.Name == name })]
}

func (f holdFixture) findWorkload(name string) *script.Workload {
	return &f.Script.Workloads[slices.IndexFunc(f.Script.Workloads, func(w script.Workload) bool { return w.Name == name })]
}

func (f holdFixture) getHold() *trace.Pod { return &f.Candidate.Holds[0] }

// addCompetitor binds a pod of the workload other at the time, and leaves web pending until it is deleted at 101s.
func (f holdFixture) addCompetitor(cpu int, bound time.Duration) {
	f.addPod("other", cpu, bound-second, bound)
	web := f.findPod("web")
	web.Node, web.Bound, web.Started, web.Ended = "", never, never, 101*second
}

// freeSpareCPU leaves 2 CPUs unused from the start. Web then needs 6.
func (f holdFixture) freeSpareCPU() {
	f.findPod("filler").CPU, f.findPod("web").CPU, f.getHold().CPU = 3, 6, 6
}

// replaceAgent stops the DaemonSet's pod at 20s.
func (f holdFixture) replaceAgent(successorCreated time.Duration) {
	agent := f.findPod("agent")
	agent.Ended, agent.Released = 15*second, 20*second
	if successorCreated != never {
		successor := f.addPod("agent", 1, successorCreated, successorCreated)
		successor.UID, successor.TargetNode = "successor", heldNode
	}
}

// addWaitingPod adds a pod of 1 CPU that is pending from 20s to 90s, while the node has spareCPU beyond the hold.
// Web waits for its victim because of anti-affinity.
func (f holdFixture) addWaitingPod(spareCPU int) {
	f.findWorkload("web").AntiAffinityTarget = "victim"
	f.findPod("victim").CPU, f.findPod("filler").CPU = 1, 4-spareCPU
	f.addPod("other", 1, 20*second, never).Ended = 90 * second
}

func TestSecondSchedulerRules(t *testing.T) {
	for name, test := range map[string]struct {
		change   func(holdFixture)
		expected []Rule
	}{
		"preemption under a hold": {func(holdFixture) {}, nil},

		"lower pod takes the freed CPU": {func(f holdFixture) { f.addCompetitor(1, 100*second) }, []Rule{RuleDisplaced}},
		"lower pod takes CPU that was freed at once": {func(f holdFixture) {
			f.findPod("victim").Released = 11 * second
			f.addCompetitor(1, 12*second)
		}, []Rule{RuleDisplaced}},
		"lower pod takes the CPU of the default scheduler's preemptor": {func(f holdFixture) {
			f.findWorkload("web").UsesSecondScheduler, f.findWorkload("other").UsesSecondScheduler, f.Candidate.Holds = false, true, nil
			f.addCompetitor(1, 100*second)
		}, []Rule{RuleDisplaced}},
		"lower pod takes the host port": {func(f holdFixture) {
			f.findWorkload("web").Constraint, f.findWorkload("other").Constraint = script.HostPort, script.HostPort
			f.addCompetitor(0, 100*second)
		}, []Rule{RuleDisplaced}},
		"lower pod matches the anti-affinity": {func(f holdFixture) {
			f.findWorkload("web").AntiAffinityTarget = "other"
			f.addCompetitor(0, 100*second)
		}, []Rule{RuleDisplaced}},
		"higher pod takes the freed CPU": {func(f holdFixture) {
			f.findWorkload("other").Priority = script.PriorityHigh
			f.addCompetitor(1, 100*second)
		}, nil},
		"lower pod takes only the excess":                {func(f holdFixture) { f.findPod("filler").CPU = 4; f.addCompetitor(1, 100*second) }, nil},
		"lower pod races with the hold for unused CPU":   {func(f holdFixture) { f.freeSpareCPU(); f.addCompetitor(1, 12*second) }, nil},
		"lower pod takes unused CPU long after the hold": {func(f holdFixture) { f.freeSpareCPU(); f.addCompetitor(1, 17*second) }, []Rule{RuleDisplaced}},
		"lower pod follows the clearing of the hold": {func(f holdFixture) {
			f.getHold().Statuses = append(f.getHold().Statuses, trace.Status{At: 99 * second})
			f.addCompetitor(1, 100*second)
		}, nil},
		"cleared hold is not restored": {func(f holdFixture) {
			f.getHold().Statuses = append(f.getHold().Statuses, trace.Status{At: 90 * second})
			f.addCompetitor(1, 100*second)
		}, []Rule{RuleDisplaced}},

		"eviction without a hold":                      {func(f holdFixture) { f.Candidate.Holds = nil }, []Rule{RuleHold}},
		"hold follows the eviction":                    {func(f holdFixture) { f.getHold().Statuses = []trace.Status{{At: 12 * second, NominatedNode: heldNode}} }, []Rule{RuleHold}},
		"hold is too large":                            {func(f holdFixture) { f.getHold().CPU++ }, []Rule{RuleHold}},
		"hold has a higher priority":                   {func(f holdFixture) { f.getHold().Priority++ }, []Rule{RuleHold}},
		"hold is bound":                                {func(f holdFixture) { f.getHold().Node = heldNode }, []Rule{RuleHold}},
		"hold for a pod of the default scheduler":      {func(f holdFixture) { f.findWorkload("web").UsesSecondScheduler = false }, []Rule{RuleHold}},
		"hold outlives its preemptor by the tolerance": {func(f holdFixture) { f.getHold().Released = 121 * second }, nil},
		"hold outlives its preemptor by more":          {func(f holdFixture) { f.getHold().Released = 122 * second }, []Rule{RuleHold}},
		"hold is never removed":                        {func(f holdFixture) { f.getHold().Ended, f.getHold().Released = never, never }, []Rule{RuleLeftover, RuleHold}},
		"node is tainted":                              {func(f holdFixture) { f.Candidate.NodeWrites = []trace.NodeWrite{{Node: heldNode, TaintCount: 1}} }, []Rule{RuleNodeWrite}},

		"pod waits for held CPU":                               {func(f holdFixture) { f.addWaitingPod(0) }, nil},
		"pod waits for CPU that only the placeholder reserves": {func(f holdFixture) { f.addWaitingPod(0); f.findPod("web").Statuses = nil }, nil},
		"pod waits beside the hold":                            {func(f holdFixture) { f.addWaitingPod(1) }, []Rule{RuleBlocked}},
		"pod waits beside the hold for the tolerance":          {func(f holdFixture) { f.addWaitingPod(1); f.findPod("other").Ended = 40 * second }, nil},
		"pod waits for a hold that it outranks": {func(f holdFixture) {
			f.findWorkload("other").Priority = script.PriorityHigh
			f.addWaitingPod(0)
		}, []Rule{RuleBlocked}},
		"pod waits for another node": {func(f holdFixture) { f.addWaitingPod(1); f.findPod("other").TargetNode = "node-b0" }, nil},
		"pod waits for anti-affinity in its zone": {func(f holdFixture) {
			f.Script.NodeCount, f.Script.Workloads[1].Kind = 4, script.Deployment
			f.findWorkload("other").Constraint = script.FirstZoneOnly
			f.findWorkload("filler").Constraint, f.findWorkload("filler").AntiAffinityTarget = script.ZoneAntiAffinity, "other"
			f.findWorkload("web").Constraint = script.ZoneSpread
			f.addWaitingPod(1)
		}, nil},

		"DaemonSet pod is replaced":       {func(f holdFixture) { f.replaceAgent(21 * second) }, nil},
		"DaemonSet pod is replaced late":  {func(f holdFixture) { f.replaceAgent(41 * second) }, []Rule{RuleDaemonSet}},
		"DaemonSet pod is never replaced": {func(f holdFixture) { f.replaceAgent(never) }, []Rule{RuleDaemonSet, RuleDaemonSet}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newHoldFixture()
			test.change(f)
			requireViolatedRules(t, f.Comparison, test.expected)
		})
	}
}
