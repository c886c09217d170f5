package offline

import (
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/pdb"
)

// pdbsByName simulates the disruption controller, whose calculation is not exported.
type pdbsByName map[types.NamespacedName]*simulatedPDB

type simulatedPDB struct {
	*policyv1.PodDisruptionBudget
	// healthySurplus is currentHealthy minus desiredHealthy. It may be negative.
	healthySurplus int32
}

func (o *Scheduler) loadPDBs(s *snapshot.Cluster) error {
	o.pdbs = pdbsByName{}
	withoutStatus := pdbsByName{}
	var namesWithoutStatus, staleNames []string
	for _, object := range s.All[*policyv1.PodDisruptionBudget]() {
		name, status := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}, object.Status
		b := &simulatedPDB{object, status.DisruptionsAllowed}
		if b.healthySurplus == 0 {
			b.healthySurplus = min(0, status.CurrentHealthy-status.DesiredHealthy)
		}
		o.pdbs[name] = b
		// A live PDB without a status allows no eviction, as in the live scheduler.
		if live := s.Origin != nil && object.Generation > 0; !live && equality.Semantic.DeepEqual(status, policyv1.PodDisruptionBudgetStatus{}) {
			b.PodDisruptionBudget = object.DeepCopy()
			withoutStatus[name], namesWithoutStatus = b, append(namesWithoutStatus, name.String())
		} else if status.ObservedGeneration < object.Generation {
			staleNames = append(staleNames, name.String())
		}
	}
	if len(staleNames) > 0 {
		o.addNote("PodDisruptionBudgets whose status is missing or out of date allow no eviction: %s.", snapshot.FormatNames(staleNames))
	}
	o.cluster.PDBs.CountReadyPods()
	if names := o.listOverstatedPDBs(s); len(names) > 0 {
		o.addNote("PodDisruptionBudgets have fewer Ready pods than their status implies, so they allow fewer evictions than status.disruptionsAllowed: %s.", snapshot.FormatNames(names))
	}
	if len(withoutStatus) == 0 {
		return nil
	}
	o.addNote("PodDisruptionBudgets have no status, so it is computed from their pods: %s.", snapshot.FormatNames(namesWithoutStatus))
	return o.estimateStatuses(withoutStatus, s)
}

// listOverstatedPDBs names the PDBs whose current status allows more than package pdb, which counts Ready pods itself.
func (o *Scheduler) listOverstatedPDBs(s *snapshot.Cluster) []string {
	if len(o.pdbs) == 0 {
		return nil
	}
	names := sets.New[string]()
	for _, pod := range s.All[*v1.Pod]() {
		for _, tracked := range o.cluster.PDBs.MatchingPDBs(pod) {
			b := o.pdbs[tracked.NamespacedName]
			if b.Status.ObservedGeneration >= b.Generation && tracked.DisruptionsAllowed() < int(b.Status.DisruptionsAllowed) {
				names.Insert(tracked.String())
			}
		}
	}
	return sets.List(names)
}

// estimateStatuses assumes that a controller missing from the snapshot has exactly its existing pods.
func (o *Scheduler) estimateStatuses(withoutStatus pdbsByName, s *snapshot.Cluster) error {
	missing := s.CountMissingReplicas()
	for _, pod := range s.All[*v1.Pod]() {
		for _, matching := range o.cluster.PDBs.MatchingPDBs(pod) {
			if b := withoutStatus[matching.NamespacedName]; b != nil {
				if pod.DeletionTimestamp == nil && b.isExpected(pod) {
					b.Status.ExpectedPods++
				}
				if !b.hasIntegerMinimum() && b.isExpected(pod) {
					b.Status.ExpectedPods += missing[pod]
				}
				if IsHealthy(pod) {
					b.Status.CurrentHealthy++
				}
			}
		}
	}
	for _, b := range withoutStatus {
		b.Status.ObservedGeneration, b.Status.DesiredHealthy = b.Generation, b.computeDesiredHealthy()
		b.healthySurplus = b.Status.CurrentHealthy - b.Status.DesiredHealthy
		if err := o.publishStatus(b); err != nil {
			return err
		}
	}
	return nil
}

// adjustPodCounts adds to expectedPods and currentHealthy in the PDBs that select pod.
func (o *Scheduler) adjustPodCounts(pod *v1.Pod, expected, healthy int32) error {
	for _, matching := range o.cluster.PDBs.MatchingPDBs(pod) {
		b := o.pdbs[matching.NamespacedName]
		b.PodDisruptionBudget = b.DeepCopy()
		b.Status.CurrentHealthy += healthy
		b.healthySurplus += healthy
		if expected != 0 && pod.DeletionTimestamp == nil && b.isExpected(pod) {
			before := b.computeDesiredHealthy()
			b.Status.ExpectedPods += expected
			b.Status.DesiredHealthy = b.computeDesiredHealthy()
			b.healthySurplus -= b.Status.DesiredHealthy - before
		}
		if err := o.publishStatus(b); err != nil {
			return err
		}
	}
	return nil
}

func (o *Scheduler) publishStatus(b *simulatedPDB) error {
	b.Status.DisruptionsAllowed = max(0, b.healthySurplus)
	if GetSyncFailure(b.PodDisruptionBudget) != "" || b.Status.ExpectedPods == 0 && b.Status.CurrentHealthy > 0 && !b.hasIntegerMinimum() {
		b.Status.DisruptionsAllowed = 0
	}
	return o.store.put(b.PodDisruptionBudget)
}

// hasIntegerMinimum is false for a limit that depends on the scale of controllers.
func (b *simulatedPDB) hasIntegerMinimum() bool {
	return b.Spec.MinAvailable != nil && b.Spec.MinAvailable.Type == intstr.Int
}

func (b *simulatedPDB) isExpected(pod *v1.Pod) bool {
	limited := b.Spec.MinAvailable != nil || b.Spec.MaxUnavailable != nil
	return b.hasIntegerMinimum() || limited && metav1.GetControllerOfNoCopy(pod) != nil
}

func (b *simulatedPDB) computeDesiredHealthy() int32 {
	scaled := func(limit *intstr.IntOrString) int32 {
		// A limit that is not set counts as zero. Others were checked when they were read.
		n, _ := intstr.GetScaledValueFromIntOrPercent(limit, int(b.Status.ExpectedPods), true)
		return int32(n)
	}
	if b.Spec.MaxUnavailable != nil {
		return max(0, b.Status.ExpectedPods-scaled(b.Spec.MaxUnavailable))
	}
	return scaled(b.Spec.MinAvailable)
}

// IsHealthy reports whether a pod counts as available.
func IsHealthy(pod *v1.Pod) bool {
	return pdb.GetHealth(pod) == pdb.Ready
}

// GetSyncFailure returns the disruption controller's SyncFailed error for a PDB, or "".
func GetSyncFailure(object *policyv1.PodDisruptionBudget) string {
	if c := meta.FindStatusCondition(object.Status.Conditions, policyv1.DisruptionAllowedCondition); c != nil && c.Reason == policyv1.SyncFailedReason {
		return c.Reason + ": " + c.Message
	}
	return ""
}

// GetPDB returns a PDB with its simulated status.
func (o *Scheduler) GetPDB(name types.NamespacedName) *policyv1.PodDisruptionBudget {
	return o.pdbs[name].PodDisruptionBudget
}

// ListPDBNames returns the names of the PDBs that select pod.
func (o *Scheduler) ListPDBNames(pod *v1.Pod) (names []string) {
	for _, matching := range o.cluster.PDBs.MatchingPDBs(pod) {
		names = append(names, matching.Name)
	}
	return names
}
