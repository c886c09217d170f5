package planner

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/pdb"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/solver"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// diagnosis collects why nodes have no plan, and what may change that.
type diagnosis struct {
	in         *input
	nodeCounts map[ReasonCount]int
	names      map[reason.Reason][]string
	pdbs       sets.Set[*pdb.Budget]
	retryAt    time.Time
}

func newDiagnosis(in *input) diagnosis {
	return diagnosis{in: in, nodeCounts: map[ReasonCount]int{}, names: map[reason.Reason][]string{}, pdbs: sets.New[*pdb.Budget]()}
}

func (d *diagnosis) recordNode(r reason.Reason, detail string) {
	d.nodeCounts[ReasonCount{Reason: r, Detail: detail}]++
}

func (d *diagnosis) recordRejection(status *fwk.Status) {
	d.recordNode(reason.Filter, status.Message())
}

// RecordRetryTime keeps the earliest time that is not zero.
func (d *diagnosis) RecordRetryTime(retryAt time.Time) {
	if !retryAt.IsZero() && (d.retryAt.IsZero() || retryAt.Before(d.retryAt)) {
		d.retryAt = retryAt
	}
}

// recordPDBsOf records the exhausted PDBs of an excluded pod. If none is exhausted
// any more, it records all, so that the preemptor is requeued at once.
func (d *diagnosis) recordPDBsOf(pod *nodeindex.Pod) {
	pdbs, exhausted := d.in.view.MatchingPDBs(pod), false
	for _, budget := range pdbs {
		if budget.DisruptionsAllowed() == 0 {
			exhausted = true
			d.pdbs.Insert(budget)
		}
	}
	if !exhausted {
		d.pdbs.Insert(pdbs...)
	}
}

// recordBlockedNode records a node for which isBlockedByPDBs is true.
func (d *diagnosis) recordBlockedNode(n *nodeindex.Node, end int) {
	d.recordNode(reason.PDB, "")
	for _, usage := range d.in.view.ListPDBUsages(n) {
		if int(usage.Row) < end && usage.IsBlocking() {
			d.pdbs.Insert(usage.PDB)
		}
	}
}

// recordExclusions attributes a node to the victim rule r.
func (d *diagnosis) recordExclusions(r reason.Reason, excluded []exclusion) {
	d.recordNode(r, "")
	detail := r.Describe().Detail
	for _, e := range excluded {
		switch pod := e.pod.Object; {
		case e.reason == reason.PDB:
			d.recordPDBsOf(e.pod)
		case e.reason != r:
		case detail == reason.PriorityClassNames:
			d.names[r] = append(d.names[r], pod.Spec.PriorityClassName)
		case detail == reason.PodNames:
			d.names[r] = append(d.names[r], reason.RedactName(d.in.pod.Namespace, pod.Namespace, pod.Name))
		}
	}
}

// recordShortage records why p has no solution: the first victim rule without
// which, and without those before it, enough could be freed.
func (d *diagnosis) recordShortage(p *nodeProblem) {
	if p.limit != solver.InfiniteCost {
		return
	}
	shortage := append(make([]int64, 0, 2*nodeindex.FixedDims), p.numeric.Demand[:len(p.dims)]...)
	subtract := func(pods []*nodeindex.Pod) {
		for i, dim := range p.dims {
			shortage[i] -= p.sumSizes(pods, dim)
		}
	}
	isMet := func() bool { return len(shortage) == 0 || slices.Max(shortage) <= 0 }
	d.pdbs.Insert(p.pdbs...)
	for _, group := range p.groups {
		subtract(group)
	}
	if isMet() && len(p.pdbs) == 0 && p.hasRetentions && len(p.excluded) == 0 {
		d.recordNode(reason.Filter, "the pod has affinity to a pod that would have to go")
		return
	}
	for _, row := range reason.Table() {
		if !row.ExcludesVictims {
			continue
		}
		applies := row.Reason == reason.PDB && len(p.pdbs) > 0
		for _, e := range p.excluded {
			if e.reason == row.Reason {
				subtract(e.pod.AsSlice())
				applies = true
			}
		}
		if applies && isMet() {
			d.recordExclusions(row.Reason, p.excluded)
			return
		}
	}
	if p.nominatedCount > 0 {
		d.recordNode(reason.Nominated, "")
	}
}

// writeTo accounts for every node in a decision without a plan.
func (d *diagnosis) writeTo(decision *Decision) error {
	resolvable, err := upstream.CountResolvableNodes(d.in.statuses, d.in.view.Snapshot)
	if err != nil {
		return err
	}
	decision.PDBs, decision.RetryAt = d.pdbs.UnsortedList(), d.retryAt
	for _, budget := range decision.PDBs {
		d.names[reason.PDB] = append(d.names[reason.PDB], reason.RedactName(d.in.pod.Namespace, budget.Namespace, budget.Name))
	}
	unexplained := resolvable
	for count, nodeCount := range d.nodeCounts {
		if count.Reason == reason.InsufficientVictims {
			continue
		}
		if names := d.names[count.Reason]; names != nil {
			count.Detail = reason.FormatNames(sets.New(names...).UnsortedList())
		}
		count.NodeCount = nodeCount
		unexplained -= nodeCount
		decision.Reasons = append(decision.Reasons, count)
	}
	for r, nodeCount := range map[reason.Reason]int{reason.InsufficientVictims: unexplained, reason.Unresolvable: decision.NodeCount - resolvable} {
		if nodeCount > 0 {
			decision.Reasons = append(decision.Reasons, ReasonCount{Reason: r, NodeCount: nodeCount})
		}
	}
	slices.SortFunc(decision.Reasons, func(a, b ReasonCount) int {
		return cmp.Or(b.NodeCount-a.NodeCount, cmp.Compare(a.Reason, b.Reason), strings.Compare(a.Detail, b.Detail))
	})
	return nil
}
