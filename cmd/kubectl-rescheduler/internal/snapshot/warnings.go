package snapshot

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

// ListMissingDataWarnings lists the data that the snapshot lacks and that could change a result.
func (s *Cluster) ListMissingDataWarnings() (warnings []string) {
	addWarning := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	pods := s.All[*v1.Pod]()
	if s.Origin == nil {
		namespaces := sets.New[string]()
		for _, pod := range pods {
			namespaces.Insert(pod.Namespace)
		}
		if len(pods) == 0 {
			addWarning("The snapshot has no pods, so every node is assumed to be empty.")
		} else if namespaces.Difference(sets.New(metav1.NamespaceDefault)).Equal(sets.New(metav1.NamespaceSystem)) {
			addWarning("The snapshot has pods only of default and kube-system. If it was saved without --all-namespaces, its nodes are fuller than they seem.")
		}
		if len(s.All[*policyv1.PodDisruptionBudget]()) == 0 {
			addWarning("The snapshot has no PodDisruptionBudgets. If the cluster has any, they may protect pods that are evicted here.")
		}
		if len(s.All[*schedulingv1.PriorityClass]()) == 0 && slices.ContainsFunc(pods, func(p *v1.Pod) bool { return p.Spec.PriorityClassName != "" }) {
			addWarning("The snapshot has no PriorityClasses, so none protects its pods.")
		}
		if slices.ContainsFunc(pods, func(p *v1.Pod) bool { return p.DeletionTimestamp != nil }) {
			addWarning("The snapshot does not say when it was taken, so terminating pods are compared with the current time.")
		}
		if slices.ContainsFunc(pods, func(p *v1.Pod) bool { return policy.RunsToCompletion(p) && p.Status.StartTime != nil }) {
			addWarning("The snapshot does not say when it was taken, so lost running time is counted until the current time.")
		}
	} else if len(s.Origin.Forbidden) > 0 {
		addWarning("Listing these kinds was forbidden, so the result ignores them: %s.", strings.Join(s.Origin.Forbidden, ", "))
	}

	nodes, claims, volumes, nodesWithoutAllocatable := sets.New[string](), sets.New[string](), sets.New[string](), sets.New[string]()
	for _, node := range s.All[*v1.Node]() {
		nodes.Insert(node.Name)
		if len(node.Status.Allocatable) == 0 {
			nodesWithoutAllocatable.Insert(node.Name)
		}
	}
	absentNodes := sets.New[string]()
	for _, pod := range pods {
		if name := pod.Spec.NodeName; name != "" && !nodes.Has(name) {
			absentNodes.Insert(name)
		}
		for i := range pod.Spec.Volumes {
			if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil && s.Get[*v1.PersistentVolumeClaim](pod.Namespace, source.ClaimName) == nil {
				claims.Insert(pod.Namespace + "/" + source.ClaimName)
			}
		}
	}
	for _, claim := range s.All[*v1.PersistentVolumeClaim]() {
		if name := claim.Spec.VolumeName; name != "" && s.Get[*v1.PersistentVolume]("", name) == nil {
			volumes.Insert(name)
		}
	}
	for _, missing := range []struct {
		names sets.Set[string]
		text  string
	}{
		{nodesWithoutAllocatable, "Nodes without status.allocatable have no capacity"},
		{absentNodes, "Pods are bound to nodes that are absent, and are ignored"},
		{claims, "PersistentVolumeClaims are absent, so a pod that uses one of these volumes cannot be placed"},
		{volumes, "PersistentVolumes are absent, so a pod that uses one of these volumes cannot be placed"},
	} {
		if len(missing.names) > 0 {
			addWarning("%s: %s.", missing.text, FormatNames(sets.List(missing.names)))
		}
	}
	return warnings
}

// FormatNames lists the first few names, and counts the rest.
func FormatNames(names []string) string {
	const maxNames = 3
	if len(names) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
	}
	return strings.Join(names, ", ")
}
