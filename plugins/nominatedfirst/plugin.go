// Package nominatedfirst orders the scheduling queue as PrioritySort does, but puts
// nominated pods first among those of one priority.
package nominatedfirst

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/queuesort"

	"kube-rescheduler.dev/rescheduler/config"
)

// Name is the plugin's name in a KubeSchedulerConfiguration.
const Name = config.QueueSortName

// NominatedFirst lets a preemptor take its capacity as soon as that is free.
// Behind a burst it would wait for all the others, and each of them would copy
// it for every pass of the filters. It cannot starve them: a pod whose capacity is
// not free leaves the active queue again.
type NominatedFirst struct {
	prioritySort queuesort.PrioritySort
}

var _ fwk.QueueSortPlugin = (*NominatedFirst)(nil)

// New is the plugin's factory.
func New(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) {
	return &NominatedFirst{}, nil
}

// Name implements fwk.Plugin.
func (*NominatedFirst) Name() string {
	return Name
}

// Less implements fwk.QueueSortPlugin.
func (s *NominatedFirst) Less(a, b fwk.QueuedEntityInfo) bool {
	if first := isNominated(a); first != isNominated(b) && a.GetPriority() == b.GetPriority() {
		return first
	}
	return s.prioritySort.Less(a, b)
}

func isNominated(entity fwk.QueuedEntityInfo) bool {
	pod, ok := entity.(*framework.QueuedPodInfo)
	return ok && pod.Pod.Status.NominatedNodeName != ""
}
