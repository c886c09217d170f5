package builders

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	"k8s.io/utils/ptr"
)

// The priorities of the built-in classes.
const (
	ClusterCritical int32 = scheduling.SystemCriticalPriority
	NodeCritical    int32 = scheduling.SystemCriticalPriority + 1000
)

// Priority sets the priority, and names a class that has it.
func (b *PodBuilder) Priority(priority int32) *PodBuilder {
	b.pod.Spec.Priority = &priority
	return b
}

// PriorityClass puts the pod in a class of the test's own.
func (b *PodBuilder) PriorityClass(class *schedulingv1.PriorityClass) *PodBuilder {
	b.pod.Spec.PriorityClassName = class.Name
	b.pod.Spec.PreemptionPolicy = class.PreemptionPolicy
	return b.Priority(class.Value)
}

// NeverPreempts sets preemptionPolicy to Never.
func (b *PodBuilder) NeverPreempts() *PodBuilder {
	b.pod.Spec.PreemptionPolicy = ptr.To(v1.PreemptNever)
	return b
}

// GetPriorityClass returns the class that must exist for an API server to
// accept the pod, or nil if the pod names none.
func GetPriorityClass(spec *v1.PodSpec) *schedulingv1.PriorityClass {
	if spec.PriorityClassName == "" || spec.Priority == nil {
		return nil
	}
	return &schedulingv1.PriorityClass{
		Name:             spec.PriorityClassName,
		Value:            *spec.Priority,
		PreemptionPolicy: spec.PreemptionPolicy,
	}
}

func getPriorityClassName(spec *v1.PodSpec) string {
	priority := ptr.Deref(spec.Priority, 0)
	switch {
	case ptr.Deref(spec.PreemptionPolicy, "") == v1.PreemptNever:
		return fmt.Sprintf("priority-%d-never", priority)
	case priority == 0:
		return ""
	case priority == ClusterCritical:
		return scheduling.SystemClusterCritical
	case priority == NodeCritical:
		return scheduling.SystemNodeCritical
	default:
		return fmt.Sprintf("priority-%d", priority)
	}
}
