package upstream

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// NewEventHandler reports all informer events to onChange. old is nil for an
// added object, and current is nil for a deleted one.
func NewEventHandler[T any, P interface {
	*T
	metav1.Object
}](onChange func(old, current P)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { onChange(nil, obj.(P)) },
		UpdateFunc: func(oldObj, newObj any) {
			old, current := oldObj.(P), newObj.(P)
			// After a gap in the watch, a recreated object arrives as an update.
			if old.GetUID() != current.GetUID() {
				onChange(old, nil)
				old = nil
			}
			onChange(old, current)
		},
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			if old, ok := obj.(P); ok {
				onChange(old, nil)
			}
		},
	}
}

// GetCachedPod returns the latest cached version of pod, or nil if it is gone or was recreated.
func GetCachedPod(lister corelisters.PodLister, pod *v1.Pod) *v1.Pod {
	if cached, err := lister.Pods(pod.Namespace).Get(pod.Name); err == nil && cached.UID == pod.UID {
		return cached
	}
	return nil
}

// HasSchedulingChange reports whether an update of a node can change what may run on it.
func HasSchedulingChange(old, node *v1.Node) bool {
	return old.Spec.Unschedulable != node.Spec.Unschedulable || len(framework.NodeSchedulingPropertiesChange(node, old)) > 0
}
