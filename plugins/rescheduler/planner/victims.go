package planner

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/constraint"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

// victimFilter decides which pods may be victims. Its methods have no side effects.
// The rules that do not depend on the search are in package policy.
type victimFilter struct {
	in          *input
	rules       policy.VictimChecker
	nominations *nomination.Store
	now         time.Time
	// deadline, unless zero, is the latest deletion time of a pod whose capacity a plan may use.
	deadline time.Time
	// ignoreHorizon counts the capacity of every disrupted pod, whatever its deletion time.
	ignoreHorizon bool
	// sameNodeOnly restricts victims to the preemptor's node, as a preempting extender requires.
	sameNodeOnly bool
}

// CheckVictim returns reason.None for a potential victim, constraint.Terminating, or why p is
// excluded. retryAt is when time alone ends the exclusion, or zero.
func (f *victimFilter) CheckVictim(p *nodeindex.Pod) (_ reason.Reason, retryAt time.Time) {
	in := f.in
	if in.assumeRemoved != nil && in.assumeRemoved(p.Object) {
		return constraint.Terminating, retryAt
	}
	if p.IsTerminating() || in.view.IsAssumedVictim(p) {
		if result := f.checkTerminating(p); result != reason.None {
			return result, retryAt
		}
	}
	if p.Priority >= in.priority {
		return reason.InsufficientVictims, retryAt
	}
	attributes := in.view.LoadAttributes(p)
	if result, retryAt := f.rules.Check(&attributes.Candidate); result != reason.None {
		return result, retryAt
	}
	if !in.canViolatePDBs {
		for _, budget := range in.view.MatchingPDBs(p) {
			if (nodeindex.PDBUsage{PDB: budget, Health: attributes.Health}).IsBlocking() {
				return reason.PDB, retryAt
			}
		}
	}
	return reason.None, retryAt
}

// checkTerminating returns constraint.Terminating if the capacity of a terminating pod or an
// assumed victim counts as free, and reason.None if the pod stops too late and may only be a victim.
func (f *victimFilter) checkTerminating(p *nodeindex.Pod) reason.Reason {
	switch {
	case f.rules.IsStuck(&f.in.view.LoadAttributes(p).Candidate):
		return reason.Stuck
	case p.Priority >= f.in.priority && policy.IsRecreatedInPlace(p.Object):
		// Its replacement would preempt the preemptor, or could never run again.
		return reason.InsufficientVictims
	case !f.deadline.IsZero() && policy.ComputeDeletionTime(p.Object, f.in.args, f.now).After(f.deadline):
		return reason.InsufficientVictims
	case !f.deadline.IsZero(), !p.IsTerminating(), p.Object.DeletionTimestamp.Sub(f.now) <= policy.TerminationHorizon,
		f.ignoreHorizon && (f.in.view.IsAssumedVictim(p) || p.IsDisruptionTarget()):
		return constraint.Terminating
	}
	return reason.None
}

// checkGroupMember is CheckVictim within a problem's node and cost limit.
func (f *victimFilter) checkGroupMember(problem *nodeProblem, p *nodeindex.Pod) (reason.Reason, time.Time) {
	result, retryAt := f.CheckVictim(p)
	if result == reason.None && (exceedsLimit(p.Priority, problem.limit) || f.sameNodeOnly && p.Node != problem.node) {
		result = reason.InsufficientVictims
	}
	return result, retryAt
}

// checkForProblem also excludes a pod of another node that another scheduler would recreate
// there, since a hold covers only the preemptor's node. That is harmless for a pod that is
// evicted only as a member of its group.
func (f *victimFilter) checkForProblem(problem *nodeProblem, p *nodeindex.Pod) (reason.Reason, time.Time) {
	result, retryAt := f.checkGroupMember(problem, p)
	if result == reason.None && p.Node != problem.node && p.Object.Spec.SchedulerName != f.in.pod.Spec.SchedulerName &&
		!f.nominations.IsFiltered(p.Object) && metav1.GetControllerOfNoCopy(p.Object) != nil {
		result = reason.InsufficientVictims
	}
	return result, retryAt
}

// countPotentialVictims returns the length of the prefix of n.Pods that can be in a plan within limit.
func countPotentialVictims(in *input, n *nodeindex.Node, limit Cost) int {
	if in.view.HasAssumedVictims(n) || in.assumeRemoved != nil {
		return len(n.Pods)
	}
	end := n.TerminatingCount
	for end < len(n.Pods) && n.Pods[end].Priority < in.priority && !exceedsLimit(n.Pods[end].Priority, limit) {
		end++
	}
	return end
}

func exceedsLimit(victimPriority int32, limit Cost) bool {
	return limit.Violations == 0 && int64(victimPriority) > limit.Priority
}
