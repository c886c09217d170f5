package rescheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/executor"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/requeue"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/pdb"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

// errorRetryDelay is the wait after a filter or an extender has failed.
const errorRetryDelay = 10 * time.Second

type resultKind int

const (
	// resultNominated sets the nomination.
	resultNominated resultKind = iota
	// resultWaiting leaves the nomination unchanged.
	resultWaiting
	// resultRejected clears the nomination, because autoscalers skip a nominated pod.
	resultRejected
	// resultError leaves the nomination unchanged.
	resultError
)

// result is the outcome of one attempt to preempt.
type result struct {
	kind resultKind
	// node is a pod's nominated node.
	node string
	// reason is counted in the metrics, unless it is reason.None.
	reason  reason.Reason
	message string
	// retry lists what may change the outcome, beside the events that the filters registered.
	retry requeue.Conditions
	// execution is set if a new plan was admitted.
	execution *executor.Execution
}

func newRejection(why reason.Reason, retryAt time.Time, format string, args ...any) result {
	return result{kind: resultRejected, reason: why, message: fmt.Sprintf(format, args...), retry: requeue.Conditions{Deadline: retryAt}}
}

func newErrorResult(err error, now time.Time) result {
	return result{kind: resultError, message: err.Error(), retry: requeue.Conditions{Deadline: now.Add(errorRetryDelay)}}
}

// newNoPlanRejection counts the attempt under the most frequent reason that an operator can remove, if any.
func newNoPlanRejection(decision *planner.Decision) result {
	r := newRejection(reason.Unresolvable, decision.RetryAt, "%s", decision.Message())
	r.retryOnPDBs(decision.PDBs)
	for _, count := range slices.Backward(decision.Reasons) {
		r.retryOnTrigger(count.Reason)
		if count.Reason != reason.Unresolvable && (count.Reason != reason.InsufficientVictims || r.reason == reason.Unresolvable) {
			r.reason = count.Reason
		}
	}
	return r
}

// formatWaitingMessage is constant during the whole wait, since each change costs a status write.
func formatWaitingMessage(node string) string {
	return "waiting for pods to leave, to run on node " + node + "."
}

func (r *result) retryOnPDBs(pdbs []*pdb.Budget) {
	r.retry.Topics = slices.Grow(r.retry.Topics, len(pdbs))
	for _, b := range pdbs {
		r.retry.Topics = append(r.retry.Topics, requeue.PDBTopic(b.NamespacedName))
	}
}

func (r *result) retryOnTrigger(why reason.Reason) {
	if trigger := why.Describe().Trigger; trigger != "" {
		r.retry.Topics = append(r.retry.Topics, requeue.TriggerTopic(trigger))
	}
}

// retryNoLaterThan ignores the zero time.
func (r *result) retryNoLaterThan(deadline time.Time) {
	if !deadline.IsZero() && (r.retry.Deadline.IsZero() || deadline.Before(r.retry.Deadline)) {
		r.retry.Deadline = deadline
	}
}

// getNominatingInfo returns how the result changes the nomination of a pod.
func (r *result) getNominatingInfo() *fwk.NominatingInfo {
	if r.kind == resultWaiting || r.kind == resultError {
		return &fwk.NominatingInfo{NominatingMode: fwk.ModeNoop}
	}
	return &fwk.NominatingInfo{NominatingMode: fwk.ModeOverride, NominatedNodeName: r.node}
}

func (r *result) toStatus(prefix string) *fwk.Status {
	code := fwk.Unschedulable
	switch r.kind {
	case resultNominated:
		code = fwk.Success
	case resultError:
		code = fwk.Error
	}
	// The scheduler passes the message to Eventf as a format string.
	return fwk.NewStatus(code, prefix+strings.ReplaceAll(r.message, "%", " percent"))
}
