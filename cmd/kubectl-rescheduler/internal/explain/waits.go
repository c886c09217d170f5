package explain

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/offline"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

// describeWaits reports a pause or a delay. A pod with no plan stays Blocked.
func (e explainer) describeWaits(a *offline.Attempt) {
	if a.Plan != nil {
		e.result.DelayedUntil = a.DelayEnd
	}
	if a.Pause == nil {
		return
	}
	e.result.PausedUntil, e.result.WastedRounds = a.Pause.Until, a.Pause.WastedRounds
	if a.Plan != nil {
		e.result.Outcome = report.Paused
	}
}

// describeStuckPods lists the stuck pods that this pod evicted or waited for, and all
// of them if they are why it has no plan.
func (e explainer) describeStuckPods(a *offline.Attempt) {
	record, _ := history.ReadRecord(e.pod)
	all := slices.ContainsFunc(a.Reasons, func(o planner.ReasonCount) bool { return o.Reason == reason.Stuck })
	var stuck []*v1.Pod
	for _, pod := range e.cluster.All[*v1.Pod]() {
		if pod.DeletionTimestamp == nil || !e.scheduler.IsStuck(e.pod, pod) {
			continue
		}
		if all || pod.Spec.NodeName == e.pod.Status.NominatedNodeName || slices.Contains(record.Victims, pod.UID) {
			stuck = append(stuck, pod)
		}
	}
	e.result.Stuck = report.NewPods(stuck, e.scheduler.ListPDBNames)
}

// describeHolds lists the holds for this pod, and another scheduler's that can keep it off their nodes.
func (e explainer) describeHolds() {
	pending := map[types.UID]*v1.Pod{}
	for _, pod := range e.cluster.All[*v1.Pod]() {
		if policy.IsPending(pod) {
			pending[pod.UID] = pod
		}
	}
	for h, stored := range e.cluster.Holds() {
		isAgainstPod := !hold.IsOwnTaint(h.TaintKey, sets.New(e.pod.Spec.SchedulerName))
		if placeholder, ok := stored.(*v1.Pod); ok {
			isAgainstPod = placeholder.Spec.SchedulerName == e.pod.Spec.SchedulerName && corev1helpers.PodPriority(placeholder) >= corev1helpers.PodPriority(e.pod)
		}
		described := report.Hold{Node: h.Node, Expires: h.Expires.UTC()}
		if preemptor := pending[h.Preemptor]; preemptor != nil {
			described.Pod = report.NewPod(preemptor).String()
		}
		isRelevant := h.Preemptor == e.pod.UID || isAgainstPod && e.result.Outcome != report.Fits
		if isRelevant && h.Node != "" && !slices.Contains(e.result.Holds, described) {
			e.result.Holds = append(e.result.Holds, described)
		}
	}
}
