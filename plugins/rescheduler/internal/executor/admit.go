package executor

import (
	"fmt"
	"slices"
	"time"

	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/pdb"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

// Rejection is why a plan was not admitted.
type Rejection struct {
	Reason  reason.Reason
	Message string
	// RetryAt is when to try again, or zero. An increase of one of the PDBs is a reason to, too.
	RetryAt time.Time
	PDBs    []*pdb.Budget
}

// Admit reserves what a plan needs of the PDBs and the rate limit, so that the next decision
// accounts for it before any API request. The caller must Execute the returned Execution.
func (x *Executor) Admit(request Request) (*Execution, *Rejection) {
	preemptor, plan := request.Preemptor, request.Plan
	pod, isPod := preemptor.Pod, preemptor.Type == fwk.PodKeyType
	if retryAt := x.RateLimiter.Admit(pod.UID, preemptor.Priority, len(plan.Victims), x.Clock.Now()); !retryAt.IsZero() {
		return nil, &Rejection{Reason: reason.RateLimit, RetryAt: retryAt, Message: "waiting for its turn under maxEvictionsPerMinute."}
	}
	// If a PDB became exhausted during a pod's search, another plan may avoid the violation.
	mayExceed := policy.CanViolatePDBs(preemptor.Priority, x.Args) && (!isPod || plan.Cost.Violations > 0)
	reservation, reserved := x.PDBs.TryReserve(plan.Victims, mayExceed)
	if !reserved {
		x.RateLimiter.Refund(pod.UID, len(plan.Victims))
		rejection := &Rejection{Reason: reason.PDB, PDBs: reservation.Exceeded, Message: formatPDBMessage(pod.Namespace, reservation.Exceeded)}
		if isPod {
			rejection.RetryAt = x.Clock.Now().Add(time.Second)
		}
		return nil, rejection
	}
	x.Requeuer.CloseGate(pod)
	x.Victims.Assume(plan.Victims)
	nodes := make([]string, len(request.Placements))
	for i, placement := range request.Placements {
		nodes[i] = placement.Node
	}
	slices.Sort(nodes)
	nodes = slices.Compact(nodes)
	plannedPods := make([][]fwk.PodInfo, len(nodes))
	for i, name := range nodes {
		if node, err := x.Handle.SnapshotSharedLister().NodeInfos().Get(name); err == nil {
			plannedPods[i] = slices.Clone(node.GetPods())
		}
	}
	return &Execution{
		executor: x, request: request, nodes: nodes, plannedPods: plannedPods, reservation: reservation,
		record:  x.History.BeginRound(preemptor, nodes, plan.Victims),
		results: make([]victimResult, len(plan.Victims)),
	}, nil
}

func formatPDBMessage(readerNamespace string, pdbs []*pdb.Budget) string {
	var names []string
	for _, b := range pdbs {
		names = append(names, reason.RedactName(readerNamespace, b.Namespace, b.Name))
	}
	return fmt.Sprintf("a PodDisruptionBudget allows too few evictions (%s).", reason.FormatNames(names))
}
