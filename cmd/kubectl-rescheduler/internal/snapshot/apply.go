package snapshot

import (
	"maps"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
)

// Apply returns a copy of the cluster with entries applied. They must not include pods.
func (s *Cluster) Apply(entries []Entry) *Cluster {
	applied := make([]Entry, len(entries))
	for i, e := range entries {
		if live := s.Find(e.Object); live != nil {
			e.Object = reapply(live, e.Object)
		}
		applied[i], applied[i].applied = e, true
	}
	next := *s
	next.entries = maps.Clone(s.entries)
	next.add(applied)
	next.addImpliedNamespaces(applied)
	next.assignUIDs()
	return &next
}

// reapply keeps what kubectl apply would: the status, and what others have set.
func reapply(live, applied Object) Object {
	switch applied := applied.(type) {
	case *v1.PersistentVolumeClaim, *v1.PersistentVolume, *resourcev1.ResourceClaim:
		return live
	case *policyv1.PodDisruptionBudget:
		// The status of a changed PDB is recomputed.
		if equality.Semantic.DeepEqual(applied.Spec, live.(*policyv1.PodDisruptionBudget).Spec) {
			return live
		}
	case *v1.Namespace:
		applied.Labels = labels.Merge(live.GetLabels(), applied.Labels)
	case *v1.Node:
		node := live.(*v1.Node).DeepCopy()
		// Prepare has made up a hostname.
		node.Labels = labels.Merge(node.Labels, applied.Labels)
		node.Labels[v1.LabelHostname] = live.GetLabels()[v1.LabelHostname]
		node.Spec.Unschedulable = node.Spec.Unschedulable || applied.Spec.Unschedulable
		if applied.Spec.Taints != nil {
			node.Spec.Taints = applied.Spec.Taints
		}
		if len(applied.Status.Allocatable) > 0 {
			node.Status.Allocatable = applied.Status.Allocatable
		}
		return node
	}
	return applied
}
