package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/metrics"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

// The reasons of events. EventPreempted is on a victim, and the others are on a preemptor.
const (
	EventPreempting  = "Preempting"
	EventPreempted   = "Preempted"
	EventPDBOverride = "BudgetOverridden"
	EventFailed      = "PreemptionFailed"
	EventStuck       = "VictimStuck"
	EventPaused      = "PreemptionPaused"
)

// RecordEvent emits an event on pod, and truncates note to the API's limit.
func (x *Executor) RecordEvent(ctx context.Context, pod *v1.Pod, eventType, eventReason, note string) {
	x.recordRelatedEvent(ctx, pod, nil, eventType, eventReason, note)
}

func (x *Executor) recordRelatedEvent(ctx context.Context, pod *v1.Pod, related runtime.Object, eventType, eventReason, note string) {
	if len(note) > validation.NoteLengthLimit {
		note = strings.ToValidUTF8(note[:validation.NoteLengthLimit-3], "") + "..."
	}
	x.Handle.EventRecorder().WithLogger(klog.FromContext(ctx)).Eventf(pod, related, eventType, eventReason, "Preempting", "%s", note)
}

// reportVictim begins with DefaultPreemption's words, which tools match on. It
// names the preemptor only within one namespace.
func (e *Execution) reportVictim(ctx context.Context, victim *v1.Pod, result victimResult) {
	preemptor, plan := e.request.Preemptor, e.request.Plan
	node := cmp.Or(plan.Node, victim.Spec.NodeName)
	klog.FromContext(ctx).V(2).Info("Preempted a pod", "victim", klog.KObj(victim), "preemptor", klog.KObj(preemptor.Object), "node", node, "method", result)

	description := fmt.Sprintf("priority %d", preemptor.Priority)
	var related runtime.Object
	if preemptor.Object.GetNamespace() == victim.Namespace {
		description, related = preemptor.Object.GetName()+", "+description, preemptor.Object
	}
	note := fmt.Sprintf("Preempted by %s %s on node %s (%s)", preemptor.Type, preemptor.Object.GetUID(), node, description)
	if result == bindingCanceled {
		note += " (in kube-scheduler memory)."
	} else if i := slices.IndexFunc(plan.VictimCosts, func(c planner.PodCost) bool { return c.Pod.UID == victim.UID }); i >= 0 {
		note += fmt.Sprintf(". This pod: %s.", plan.VictimCosts[i])
	}
	e.executor.recordRelatedEvent(ctx, victim, related, v1.EventTypeNormal, EventPreempted, note)
}

// reportPlan reports a plan whose steps have all succeeded.
func (e *Execution) reportPlan(ctx context.Context) {
	pod, plan := e.request.Preemptor.Pod, e.request.Plan
	klog.FromContext(ctx).V(2).Info("Executed a plan", "pod", klog.KObj(pod), "nodes", e.nodes,
		"victims", klog.KObjSlice(plan.Victims), "cost", planner.FormatCost(plan.Cost.Disruption), "terminating", klog.KObjSlice(plan.Terminating), "optimal", plan.Optimal)
	isPod, victims := e.request.Preemptor.Type == fwk.PodKeyType, formatVictims(pod.Namespace, plan)
	kind, note := metrics.KindEvict, ""
	switch {
	case !isPod:
		note = fmt.Sprintf("Freeing capacity for the pod group, with DefaultPreemption's choice. Victims: %s.", victims)
	case e.executor.Args.Mode == config.ModeObserve:
		note = fmt.Sprintf("Freeing capacity on node %s, with DefaultPreemption's choice. Victims: %s.", plan.Node, victims)
	case len(plan.Victims) == 0:
		kind, note = metrics.KindWait, fmt.Sprintf("Waiting for node %s with no eviction, because %s.", plan.Node, plan.SelectionReason())
	default:
		note = fmt.Sprintf("Freeing capacity on node %s, because %s. Victims: %s.", plan.Node, plan.SelectionReason(), victims)
		if len(plan.Spared) > 0 {
			closest := plan.Spared[0]
			note += fmt.Sprintf(" Spared: %s, because %s.", formatPodCost(pod.Namespace, closest.PodCost), closest.Why)
		}
	}
	metrics.Plans.Inc(kind)
	if isPod && !plan.Optimal && e.executor.Args.Mode == config.ModeEnforce {
		metrics.UnprovenPlans.Inc()
	}
	e.executor.RecordEvent(ctx, pod, v1.EventTypeNormal, EventPreempting, note)
}

// formatVictims lists as many victims as leave space in an event for the rest of its note.
func formatVictims(readerNamespace string, plan *planner.Plan) string {
	const maxLength = validation.NoteLengthLimit / 2
	var parts []string
	length := 0
	for i, victim := range plan.VictimCosts {
		part := formatPodCost(readerNamespace, victim)
		length += len(part)
		if i > 0 && length > maxLength {
			parts = append(parts, fmt.Sprintf("and %d more", len(plan.VictimCosts)-i))
			break
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func formatPodCost(readerNamespace string, cost planner.PodCost) string {
	return fmt.Sprintf("%s (%s)", reason.IdentifyPod(readerNamespace, cost.Pod), cost)
}

func (e *Execution) reportPDBOverride(ctx context.Context) {
	pod, exceeded := e.request.Preemptor.Pod, e.reservation.Exceeded
	metrics.PDBOverrides.Inc()
	var names []string
	for _, b := range exceeded {
		names = append(names, b.String())
	}
	klog.FromContext(ctx).Info("Violated PodDisruptionBudgets for a pod at or above budgetOverridePriority", "pod", klog.KObj(pod), "budgets", names)
	e.executor.RecordEvent(ctx, pod, v1.EventTypeWarning, EventPDBOverride,
		"Evicted as a last resort, at or above budgetOverridePriority, although "+formatPDBMessage(pod.Namespace, exceeded))
}

// reportFailure reports a plan that ended early. The API server's message may name a pod
// of another namespace, so it goes to the log, and the preemptor gets only its status reason.
func (e *Execution) reportFailure(ctx context.Context, stepName string, err error) *history.Failure {
	pod := e.request.Preemptor.Pod
	cause := cmp.Or(string(apierrors.ReasonForError(err)), "see the scheduler's log")
	failure := &history.Failure{}
	switch victimErr, isVictimErr := errors.AsType[*victimError](err); {
	case isVictimErr && isDeniedByPDB(err):
		stepName, failure.DeniedByPDB = metrics.StepPDB, true
		failure.Message = formatPDBMessage(pod.Namespace, e.reservation.MatchingPDBs(victimErr.victim.UID))
	case isVictimErr:
		failure.Victim = victimErr.victim.UID
		failure.Message = fmt.Sprintf("could not evict %s (%s); retrying.", reason.FormatPods(pod.Namespace, victimErr.victim), cause)
	case stepName == metrics.StepHold:
		failure.Message = fmt.Sprintf("could not hold capacity on node %s (%s); retrying.", reason.FormatNames(e.nodes), cause)
	default:
		failure.Message = fmt.Sprintf("could not record the plan on the pod (%s); retrying.", cause)
	}
	metrics.FailedPlans.Inc(stepName)
	klog.FromContext(ctx).Error(err, "A plan failed", "pod", klog.KObj(pod), "nodes", e.nodes, "step", stepName)
	e.executor.RecordEvent(ctx, pod, v1.EventTypeWarning, EventFailed, "The plan ended early: "+failure.Message)
	return failure
}
