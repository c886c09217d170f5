package pdb

import (
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// evictionRetryAfter is how long an unchanged PDB counts as exhausted after the
// Eviction API said so. It equals that API's Retry-After.
const evictionRetryAfter = 10 * time.Second

// reservedPod is a victim that the pod cache does not show as terminating yet.
type reservedPod struct {
	name string
	// earlierEntry is the entry of this name in status.disruptedPods at the time
	// of the reservation. It belongs to an earlier eviction.
	earlierEntry metav1.Time
	// committedAt is when the victim was deleted, or may have been. It is zero before that.
	committedAt time.Time
}

func (r *reservedPod) isListedIn(status *policyv1.PodDisruptionBudgetStatus) bool {
	entry, ok := status.DisruptedPods[r.name]
	return ok && !entry.Equal(&r.earlierEntry)
}

// Reservation holds the disruptions of one plan.
type Reservation struct {
	tracker  *Tracker
	matching map[types.UID][]*Budget
	versions map[*Budget]*policyv1.PodDisruptionBudget
	// Exceeded lists the PDBs that allow fewer disruptions than the plan needs.
	Exceeded []*Budget
}

// TryReserve reserves the victims' disruptions. If a PDB is exceeded and
// mayExceed is false, it changes nothing and reports false.
func (t *Tracker) TryReserve(victims []*v1.Pod, mayExceed bool) (_ *Reservation, reserved bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := &Reservation{tracker: t, matching: map[types.UID][]*Budget{}, versions: map[*Budget]*policyv1.PodDisruptionBudget{}}
	consumers := map[*Budget][]*v1.Pod{}
	for _, victim := range victims {
		for _, b := range t.index.findMatching(victim) {
			r.matching[victim.UID] = append(r.matching[victim.UID], b)
			r.versions[b] = b.object
			if !b.ConsumesDisruption(GetHealth(victim)) || b.reserved[victim.UID] != nil {
				continue
			}
			consumers[b] = append(consumers[b], victim)
			if len(consumers[b]) == b.DisruptionsAllowed()+1 {
				r.Exceeded = append(r.Exceeded, b)
			}
		}
	}
	if len(r.Exceeded) > 0 && !mayExceed {
		return r, false
	}
	for b, pods := range consumers {
		for _, pod := range pods {
			b.reserved[pod.UID] = &reservedPod{name: pod.Name, earlierEntry: b.object.Status.DisruptedPods[pod.Name]}
		}
		t.publish(b)
	}
	return r, true
}

// MatchingPDBs lists the PDBs that matched a victim at the time of the reservation.
func (r *Reservation) MatchingPDBs(victim types.UID) []*Budget {
	return r.matching[victim]
}

// Commit records that a victim was deleted, or may have been. Its disruption
// stays reserved until the pod cache shows the deletion.
func (r *Reservation) Commit(victim types.UID) {
	r.update(victim, func(b *Budget) {
		if pod := b.reserved[victim]; pod != nil {
			pod.committedAt = r.tracker.clock.Now()
		}
	})
}

// Release returns the disruption of a victim that was not deleted.
func (r *Reservation) Release(victim types.UID) {
	r.update(victim, func(b *Budget) {
		if pod := b.reserved[victim]; pod != nil && pod.committedAt.IsZero() {
			delete(b.reserved, victim)
		}
	})
}

// RecordDenial records that the Eviction API found a victim's PDB exhausted.
// If the cached PDB has not changed since the reservation, it is stale.
func (r *Reservation) RecordDenial(victim types.UID) {
	r.update(victim, func(b *Budget) {
		if b.object == r.versions[b] {
			b.deniedUntil = r.tracker.clock.Now().Add(evictionRetryAfter)
		}
	})
}

func (r *Reservation) update(victim types.UID, apply func(*Budget)) {
	r.tracker.mu.Lock()
	defer r.tracker.mu.Unlock()
	for _, b := range r.matching[victim] {
		apply(b)
		r.tracker.publish(b)
	}
}
