// Package planner selects a node and victims for a pod that fits nowhere. Only the
// scheduler's own filters decide what fits, and nothing is written to the API.
package planner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/pdb"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/solver"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

// Cost is the objective value of a plan: PDB violations, then the highest priority
// among the victims, then the disruption cost, then the sum of their priorities.
type Cost = solver.Cost

// Plan is a node for the preemptor, and the pods that must be removed for it to run there.
type Plan struct {
	Node string
	// Victims are the pods to evict, the highest priority first. Some may run
	// on other nodes. There are none when terminating pods free enough capacity.
	Victims []*v1.Pod
	// Terminating are the pods that stop without an eviction, and whose capacity the plan uses.
	Terminating []*v1.Pod
	Cost        Cost
	// VictimCosts is parallel to Victims.
	VictimCosts []PodCost
	// DisruptedPods counts the victims, and the other members of the groups that they break.
	DisruptedPods int
	// Spared is set for a Decision's own Plan only.
	Spared []SparedPod
	// Optimal is false when the search reached a limit, so that a plan of
	// lower Cost may exist.
	Optimal bool
	// DegradedNode marks a node that is not ready, or that the preemptor
	// tolerates only for a time.
	DegradedNode bool

	tieBreakKey tieBreakKey
}

// Decision is the result of a Request: a plan, or the reasons why there is none.
type Decision struct {
	// Plan is nil when nothing may be evicted that lets the preemptor run.
	Plan *Plan
	// Alternatives are the next best plans, each on another node.
	Alternatives []*Plan
	// NodeCount is the size of the cluster.
	NodeCount int

	// Reasons account for every node when there is no plan, the most frequent first.
	Reasons []ReasonCount
	// PDBs are those that may allow a plan once they allow more disruptions.
	PDBs []*pdb.Budget
	// RetryAt is when time alone may allow a plan, or zero.
	RetryAt time.Time
}

// DecidingCriterion names the first criterion by which an alternative is worse than winner.
func (p *Plan) DecidingCriterion(winner *Plan) string {
	a, b := p.Cost, winner.Cost
	switch {
	case a.Violations != b.Violations:
		return "more budget violations"
	case a.Priority != b.Priority && len(winner.Victims) == 0:
		return "needs an eviction"
	case a.Priority != b.Priority:
		return "a victim of higher priority"
	case a.Disruption != b.Disruption:
		return "a higher disruption cost"
	case a.Weight != b.Weight:
		return "a higher sum of priorities"
	}
	_, criterion := p.tieBreakKey.compare(&winner.tieBreakKey)
	return criterion
}

// SelectionReason says in a phrase why the plan was chosen. It names no pod.
func (p *Plan) SelectionReason() string {
	if len(p.Victims) == 0 {
		return "enough capacity is already being freed there"
	}
	rank := "no node has a less harmful plan"
	if !p.Optimal {
		rank = "it is the least harmful plan found within the search's steps"
	}
	if p.DegradedNode {
		rank = "no healthy node has a plan, and " + rank
	}
	return fmt.Sprintf("%s (budget violations: %d, highest victim priority: %d, pods lost: %d, disruption cost: %s CPU-hours)",
		rank, p.Cost.Violations, p.Cost.Priority, p.DisruptedPods, FormatCost(p.Cost.Disruption))
}

// EvictsLivePods reports whether any victim is not terminating yet.
func (p *Plan) EvictsLivePods() bool {
	return slices.ContainsFunc(p.Victims, func(victim *v1.Pod) bool { return victim.DeletionTimestamp == nil })
}

// ComputeDeletionTimes returns when the first and the last pod that the plan waits
// for should be gone, if the victims are evicted at now.
func (p *Plan) ComputeDeletionTimes(args *config.ReschedulerArgs, now time.Time) (first, last time.Time) {
	first, last = now, now
	for i, pod := range slices.Concat(p.Victims, p.Terminating) {
		deletion := policy.ComputeDeletionTime(pod, args, now)
		if i == 0 || deletion.Before(first) {
			first = deletion
		}
		if deletion.After(last) {
			last = deletion
		}
	}
	return first, last
}

// ReasonCount is why a number of nodes have no plan.
type ReasonCount struct {
	Reason    reason.Reason
	NodeCount int
	// Detail is the filter's or extender's message, or the names of PDBs,
	// PriorityClasses or pods. It names nothing from another namespace.
	Detail string
}

func (c ReasonCount) String() string {
	text := fmt.Sprintf("%d node(s) %s", c.NodeCount, c.Reason.Describe().Message)
	if c.Detail != "" {
		text += " (" + c.Detail + ")"
	}
	return text
}

// Message explains a decision without a plan. It stays the same for as long
// as the reasons do, since each change costs a write to the pod's status.
func (d *Decision) Message() string {
	texts := make([]string, len(d.Reasons))
	for i, count := range d.Reasons {
		texts[i] = count.String()
	}
	return fmt.Sprintf("0/%d nodes are available: %s.", d.NodeCount, strings.Join(texts, "; "))
}
