package pdb

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// deletionTimeout is how long a reservation is kept after a delete request with
// an unknown result. The disruption controller waits as long.
const deletionTimeout = 2 * time.Minute

// CountReadyPods counts the pods of the PDBs that were added since its last
// call. One pass serves them all, because the pod cache has no namespace index.
func (t *Tracker) CountReadyPods() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.uncounted) == 0 {
		return
	}
	added := index{}
	namespaces := sets.New[string]()
	for b := range t.uncounted {
		b.readyPods = sets.New[string]()
		added.add(b)
		namespaces.Insert(b.Namespace)
	}
	// Listing the cache cannot fail. Events that it already reflects are idempotent.
	pods, _ := t.pods.List(labels.Everything())
	for _, pod := range pods {
		if namespaces.Has(pod.Namespace) && GetHealth(pod) == Ready {
			for _, b := range added.findMatching(pod) {
				b.readyPods.Insert(pod.Name)
			}
		}
	}
	for b := range t.uncounted {
		t.publish(b)
	}
	clear(t.uncounted)
}

// Resync counts the pods of new PDBs, and expires reservations and denials. Call it periodically.
func (t *Tracker) Resync() {
	t.CountReadyPods()
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.clock.Now()
	for _, b := range t.budgets {
		if len(b.reserved) == 0 && b.deniedUntil.IsZero() {
			continue
		}
		if !now.Before(b.deniedUntil) {
			b.deniedUntil = time.Time{}
		}
		for uid, victim := range b.reserved {
			if victim.committedAt.IsZero() {
				continue
			}
			// The victim's last event may have preceded its reservation.
			pod, err := t.pods.Pods(b.Namespace).Get(victim.name)
			deleted := (err != nil || pod.UID != uid || pod.DeletionTimestamp != nil) && !b.readyPods.Has(victim.name)
			if deleted || now.Sub(victim.committedAt) > deletionTimeout {
				delete(b.reserved, uid)
			}
		}
		t.publish(b)
	}
}
