package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/offline"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

func checkPDBs(s *snapshot.Cluster, scheduler *offline.Scheduler) report.Check {
	check := report.Check{Name: "Budgets"}
	if s.Origin != nil && slices.Contains(s.Origin.Forbidden, "PodDisruptionBudget") {
		check.Skipped = "listing them was forbidden"
		return check
	}
	podCounts, overlaps := map[types.NamespacedName]int{}, map[string][]string{}
	for _, pod := range s.All[*v1.Pod]() {
		names := scheduler.ListPDBNames(pod)
		for _, name := range names {
			podCounts[types.NamespacedName{Namespace: pod.Namespace, Name: name}]++
		}
		if len(names) > 1 {
			object := "PodDisruptionBudgets " + pod.Namespace + "/" + strings.Join(names, ", "+pod.Namespace+"/")
			overlaps[object] = append(overlaps[object], pod.Name)
		}
	}
	for _, pdb := range s.All[*policyv1.PodDisruptionBudget]() {
		name := types.NamespacedName{Namespace: pdb.Namespace, Name: pdb.Name}
		if cause, remedy := findPermanentBlock(scheduler.GetPDB(name), podCounts[name]); cause != "" {
			check.Findings = append(check.Findings, report.Finding{Object: snapshot.Describe(pdb), Problem: "it can never allow an eviction: " + cause + ".", Remedy: remedy})
		}
	}
	for _, object := range slices.Sorted(maps.Keys(overlaps)) {
		check.Findings = append(check.Findings, report.Finding{
			Object:  object,
			Problem: fmt.Sprintf("they overlap on %s. Preemption needs an allowed disruption in each, and the Eviction API rejects such pods.", snapshot.FormatNames(overlaps[object])),
			Remedy:  "Narrow the selectors until each pod has one PodDisruptionBudget.",
		})
	}
	return check
}

// findPermanentBlock returns why a PDB allows no eviction even when all its pods are healthy, or "".
func findPermanentBlock(pdb *policyv1.PodDisruptionBudget, podCount int) (cause, remedy string) {
	const (
		relaxLimit = "Set maxUnavailable to 1 or more, or run more replicas than minAvailable."
		useInteger = "Give minAvailable as a number, which needs no controller with a scale."
	)
	spec, status := pdb.Spec, pdb.Status
	switch {
	case spec.MaxUnavailable != nil && strings.TrimSuffix(spec.MaxUnavailable.String(), "%") == "0":
		return "maxUnavailable is " + spec.MaxUnavailable.String(), relaxLimit
	case spec.MinAvailable != nil && spec.MinAvailable.String() == "100%":
		return "minAvailable is 100%", relaxLimit
	case offline.GetSyncFailure(pdb) != "":
		return "the disruption controller reports " + offline.GetSyncFailure(pdb), useInteger
	case podCount == 0 || status.ObservedGeneration < pdb.Generation || status.DisruptionsAllowed > 0:
		return "", ""
	case spec.MinAvailable == nil && spec.MaxUnavailable == nil:
		return "it sets neither minAvailable nor maxUnavailable", relaxLimit
	case status.ExpectedPods == 0:
		return "none of its pods has a controller", useInteger
	case status.DesiredHealthy >= status.ExpectedPods:
		return fmt.Sprintf("it requires %d healthy pod(s) out of %d", status.DesiredHealthy, status.ExpectedPods), relaxLimit
	}
	return "", ""
}
