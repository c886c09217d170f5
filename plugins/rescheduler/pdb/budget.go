// Package pdb computes the disruptions that each PodDisruptionBudget allows:
// what its status says, less what that status does not reflect yet.
package pdb

import (
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

// Budget is one PodDisruptionBudget, for as long as its selector stays the same.
type Budget struct {
	types.NamespacedName

	// The planner reads these two without the Tracker's lock, which guards the rest.
	disruptionsAllowed       atomic.Int32
	unhealthyEvictionAllowed atomic.Bool

	object   *policyv1.PodDisruptionBudget
	selector labels.Selector
	// readyPods holds the names of the matching Ready pods in the pod cache. It
	// is nil until they have been counted.
	readyPods   sets.Set[string]
	reserved    map[types.UID]*reservedPod
	deniedUntil time.Time
}

// DisruptionsAllowed is how many more pods may be evicted under the PDB.
func (b *Budget) DisruptionsAllowed() int {
	return int(b.disruptionsAllowed.Load())
}

// ConsumesDisruption reports whether evicting a matching pod of this health needs an allowed disruption.
func (b *Budget) ConsumesDisruption(health Health) bool {
	return health == Ready || health == Unready && !b.unhealthyEvictionAllowed.Load()
}

// Health is a pod's state as the Eviction API classifies it.
type Health uint8

const (
	// Exempt pods are pending, finished or terminating: PDBs ignore them.
	Exempt Health = iota
	// Unready pods run and are not Ready.
	Unready
	// Ready pods count as healthy.
	Ready
)

// GetHealth classifies a pod.
func GetHealth(pod *v1.Pod) Health {
	switch {
	case pod.DeletionTimestamp != nil, pod.Status.Phase == v1.PodPending, podutil.IsPodTerminal(pod):
		return Exempt
	case podutil.IsPodReady(pod):
		return Ready
	}
	return Unready
}

// recalculate publishes what the PDB allows, and reports whether that is more than before.
//
// The status alone is not enough. It lags behind deletions, and the disruption
// controller updates only one of a pod's PDBs when that pod changes.
func (b *Budget) recalculate() (increased bool) {
	status := &b.object.Status
	unlisted, unavailable := int32(0), sets.KeySet(status.DisruptedPods)
	for _, pod := range b.reserved {
		if !pod.isListedIn(status) {
			unlisted++
		}
		unavailable.Insert(pod.name)
	}
	allowed, healthy := status.DisruptionsAllowed-unlisted, status.CurrentHealthy-unlisted
	if b.readyPods != nil {
		ready := int32(len(b.readyPods) - len(unavailable.Intersection(b.readyPods)))
		allowed, healthy = min(allowed, ready-status.DesiredHealthy), min(healthy, ready)
	}
	unhealthyAllowed := ptr.Deref(b.object.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		status.DesiredHealthy > 0 && healthy >= status.DesiredHealthy
	if allowed < 0 || status.ObservedGeneration < b.object.Generation {
		allowed = 0
	}
	if !b.deniedUntil.IsZero() {
		allowed, unhealthyAllowed = 0, false
	}
	allowedBefore, unhealthyAllowedBefore := b.disruptionsAllowed.Swap(allowed), b.unhealthyEvictionAllowed.Swap(unhealthyAllowed)
	return allowed > allowedBefore || unhealthyAllowed && !unhealthyAllowedBefore
}
