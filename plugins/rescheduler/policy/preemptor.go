// Package policy holds the rules on who may preempt, on which nodes, and which
// pods may be victims. The scheduler and the kubectl plugin apply the same ones.
package policy

import (
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	kubelettypes "k8s.io/kubernetes/pkg/kubelet/types"

	"kube-rescheduler.dev/rescheduler/config"
)

// Object is any API object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Preemptor is a pod group that needs capacity. A pod is a group of one.
type Preemptor struct {
	// Object is the pod or the pod group, and Type is upstream's name for its kind.
	Object Object
	Type   fwk.EntityKeyType
	// Pod is the member that receives the record and the events.
	Pod *v1.Pod
	// Owner is the pod's controller or the group, which wasted rounds also count against.
	Owner    types.UID
	Priority int32
}

// NewPodPreemptor returns the Preemptor for one pod.
func NewPodPreemptor(pod *v1.Pod) Preemptor {
	p := Preemptor{Object: pod, Type: fwk.PodKeyType, Pod: pod, Priority: corev1helpers.PodPriority(pod)}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		p.Owner = owner.UID
	}
	return p
}

// NewGroupPreemptor returns the Preemptor for a pod group. members must not be empty.
func NewGroupPreemptor(group Object, kind fwk.EntityKeyType, priority int32, members []*v1.Pod) Preemptor {
	first := slices.MinFunc(members, func(a, b *v1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return Preemptor{Object: group, Type: kind, Pod: first, Owner: group.GetUID(), Priority: priority}
}

// IsPending reports whether a pod needs capacity: to be bound, or for a deferred resize.
func IsPending(pod *v1.Pod) bool {
	return pod.DeletionTimestamp == nil && (pod.Spec.NodeName == "" || resourcehelper.IsPodResizeDeferred(pod))
}

// CheckEligibility returns why a pod may not preempt at all, or "".
func CheckEligibility(pod *v1.Pod) string {
	switch {
	case pod.Spec.PreemptionPolicy != nil && *pod.Spec.PreemptionPolicy == v1.PreemptNever:
		return "not eligible due to preemptionPolicy=Never."
	case pod.DeletionTimestamp != nil:
		return "not eligible because the pod is being deleted."
	}
	return ""
}

// IsSystemCritical reports whether priority is that of system-cluster-critical or higher.
func IsSystemCritical(priority int32) bool {
	return kubelettypes.IsCriticalPodBasedOnPriority(priority)
}

// CanViolatePDBs reports whether a preemptor may violate a PDB as a last resort.
func CanViolatePDBs(priority int32, args *config.ReschedulerArgs) bool {
	return priority >= *args.BudgetOverridePriority
}

// ComputeDelayEnd returns when a pod's preemptionDelay ends, or zero if none applies.
// The delay starts when PodScheduled first became Unschedulable, or else at now.
func ComputeDelayEnd(pod *v1.Pod, args *config.ReschedulerArgs, now time.Time) time.Time {
	if args.PreemptionDelay.Duration == 0 || IsSystemCritical(corev1helpers.PodPriority(pod)) {
		return time.Time{}
	}
	start := now
	if _, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled); scheduled != nil && scheduled.Reason == v1.PodReasonUnschedulable {
		start = scheduled.LastTransitionTime.Time
	}
	return start.Add(args.PreemptionDelay.Duration)
}
