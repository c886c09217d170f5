package history

import (
	"time"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

const (
	// ownerTTL is how long after its last wasted round an owner is kept. The
	// scheduler may not watch most kinds of controller, so it cannot see one be deleted.
	ownerTTL = 2 * maxPause
	// successorTimeout is how long capacity that was freed for a deleted preemptor
	// may stay unused before its round counts as wasted.
	successorTimeout = 10 * time.Second
)

// Resync ends the rounds whose outcome time decides, and expires owners. Call it periodically.
func (s *Store) Resync() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resync()
}

func (s *Store) resync() {
	now := s.clock.Now()
	for _, e := range s.preemptors {
		switch r := e.round; {
		case !e.deletedAt.IsZero():
			s.resolveDeleted(e, r != nil && r.isFreeSince(now.Add(-successorTimeout)))
		case r != nil && !r.admittedAt.IsZero() && !e.awaitsFinalStatus && now.Sub(r.admittedAt) >= earlyFailurePeriod:
			s.resetOwner(e.owner)
			s.deleteEntry(e)
		}
	}
	for key, owner := range s.owners {
		if now.Sub(owner.updatedAt) > ownerTTL && !owner.counters.PausedUntil.After(now) {
			s.resetOwner(key)
		}
	}
}

// isFreeSince reports whether the preemptor and all victims were gone or overdue at t.
func (r *round) isFreeSince(t time.Time) bool {
	for _, victim := range r.Victims {
		if victim != nil && victim.DeletionTimestamp != nil && victim.DeletionTimestamp.After(t) {
			return false
		}
	}
	return !r.updatedAt.After(t) && !r.preemptor.deletedAt.After(t)
}

// ResolveDeletedSiblings ends the rounds of the owner's deleted preemptors, unless a
// successor is nominated to their capacity. Call it before the owner evicts again.
func (s *Store) ResolveDeletedSiblings(preemptor policy.Preemptor) {
	if preemptor.Owner == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := getOwnerKey(preemptor.Pod, preemptor.Owner)
	for e := range s.removed {
		if e.owner == key && !e.deletedAt.IsZero() {
			s.resolveDeleted(e, true)
		}
	}
}

// resolveDeleted removes a deleted preemptor once its round has an outcome. Unless
// timedOut is set, a round whose capacity a successor may still use stays open.
func (s *Store) resolveDeleted(e *preemptorEntry, timedOut bool) {
	r := e.round
	if e.inFlight {
		return
	}
	if r == nil || !r.Evicted || r.UsedByPeer || !r.admittedAt.IsZero() {
		s.deleteEntry(e)
		return
	}
	if !timedOut || s.options.IsReservedForPeer != nil && s.options.IsReservedForPeer(e.pod, r.Node) {
		return
	}
	// Preemptors whose rounds overlapped count once.
	if owner := s.owners[e.owner]; owner == nil || !r.beganAt.Before(owner.lastDeletion) {
		s.countWastedRound(e, true, CauseDeleted)
		if owner := s.owners[e.owner]; owner != nil {
			owner.lastDeletion = e.deletedAt
		}
	}
	s.deleteEntry(e)
}
