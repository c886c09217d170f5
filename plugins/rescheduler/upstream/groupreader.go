package upstream

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"kube-rescheduler.dev/rescheduler/config"
)

// GroupReader reads the native pod groups of potential victims from the snapshot.
type GroupReader struct {
	// Each is nil unless its feature gate is on.
	groups          fwk.PodGroupLister
	compositeGroups fwk.CompositePodGroupLister
	evaluator       *preemption.Evaluator
}

// NewGroupReader returns the reader of handle's snapshot.
func NewGroupReader(handle fwk.Handle) *GroupReader {
	r, features := &GroupReader{}, GetFeatures()
	if features.EnableGenericWorkload {
		r.groups = handle.SnapshotSharedLister().PodGroups()
		r.evaluator = preemption.NewEvaluator(config.PluginName, handle, nil, preemption.NewExecutor(handle, features))
	}
	if features.EnableCompositePodGroup {
		r.compositeGroups = handle.SnapshotSharedLister().CompositePodGroups()
	}
	return r
}

// GetPriority returns the priority of pod's group, or else that of pod.
func (r *GroupReader) GetPriority(pod *v1.Pod) int32 {
	if r.groups == nil {
		return corev1helpers.PodPriority(pod)
	}
	return preemption.GetPodPriority(pod, r.groups, r.compositeGroups)
}

// GetGroupName returns the name of pod's group, or "".
func (r *GroupReader) GetGroupName(pod *v1.Pod) string {
	if r.groups == nil || pod.Spec.SchedulingGroup == nil || pod.Spec.SchedulingGroup.PodGroupName == nil {
		return ""
	}
	return *pod.Spec.SchedulingGroup.PodGroupName
}

// IsDisruptionModeAll reports whether the members of pod's group can only be evicted together.
func (r *GroupReader) IsDisruptionModeAll(pod *v1.Pod) bool {
	name := r.GetGroupName(pod)
	if name == "" {
		return false
	}
	group, err := r.groups.Get(pod.Namespace, name)
	return err == nil && group.Spec.DisruptionMode != nil && group.Spec.DisruptionMode.All != nil
}

// ListEvictedTogether returns the pods that must be evicted with a group's member, including member.
func (r *GroupReader) ListEvictedTogether(ctx context.Context, member fwk.PodInfo) ([]fwk.PodInfo, error) {
	node := newEmptyNode()
	node.Pods = append(node.Pods, member)
	victims, err := r.evaluator.GetVictimsOnNode(ctx, node)
	if err != nil {
		return nil, fmt.Errorf("listing the pod group of pod UID %s: %w", member.GetPod().UID, err)
	}
	return victims[0].Pods(), nil
}
