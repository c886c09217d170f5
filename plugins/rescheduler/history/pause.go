package history

import (
	"time"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

const (
	initialPause = 5 * time.Minute
	maxPause     = time.Hour
)

// Cause qualifies an owner's last wasted round. It is empty for most.
type Cause string

const (
	// CauseFailed is a preemptor that was admitted and failed within earlyFailurePeriod.
	CauseFailed Cause = "Failed"
	// CauseDeleted is a preemptor that was deleted while it waited.
	CauseDeleted Cause = "Deleted"
)

// RoundCounters counts the wasted rounds of a pod or of an owner.
type RoundCounters struct {
	Wasted      int       `json:"wasted,omitempty"`
	Pauses      int       `json:"pauses,omitempty"`
	PausedUntil time.Time `json:"pausedUntil,omitzero"`
	Cause       Cause     `json:"cause,omitempty"`
}

// recordWastedRound reports whether the round begins a pause. Rounds that were
// open when a pause began do not extend it.
func (c *RoundCounters) recordWastedRound(now time.Time, maxWastedRounds int, cause Cause) (paused bool) {
	c.Wasted++
	c.Cause = cause
	if c.Wasted < maxWastedRounds || c.PausedUntil.After(now) {
		return false
	}
	c.PausedUntil = now.Add(computeBackoff(initialPause, c.Pauses, maxPause)).UTC().Truncate(time.Second)
	c.Pauses++
	return true
}

func (s *Store) countWastedRound(e *preemptorEntry, countsForOwner bool, cause Cause) {
	now, limit := s.clock.Now(), s.maxWastedRounds[e.pod.Spec.SchedulerName]
	var podPaused, ownerPaused bool
	// A pod that has finished or was deleted cannot be paused.
	if policy.IsPending(e.pod) && e.deletedAt.IsZero() {
		podPaused = e.counters.recordWastedRound(now, limit, "")
	}
	if countsForOwner && e.owner.uid != "" {
		ownerPaused = s.getOrCreateOwner(e.owner, now).counters.recordWastedRound(now, limit, cause)
	}
	if s.options.OnWastedRound != nil {
		s.options.OnWastedRound(e.pod, podPaused, ownerPaused)
	}
}

func (s *Store) getOrCreateOwner(key ownerKey, now time.Time) *ownerEntry {
	owner := s.owners[key]
	if owner == nil {
		owner = &ownerEntry{}
		s.owners[key] = owner
	}
	owner.updatedAt = now
	return owner
}

func (s *Store) resetOwner(key ownerKey) {
	if s.owners[key] != nil {
		delete(s.owners, key)
		s.notifyOwnerChanged(key)
	}
}

// Pause is why a preemptor may not begin a round.
type Pause struct {
	// Until is zero if the preemptor only waits for its owner's open rounds to end.
	Until        time.Time
	WastedRounds int
	// ForOwner is set if the rounds are those of the pod's owner.
	ForOwner bool
}

// CheckPause returns what keeps a preemptor from a new round, or nil.
func (s *Store) CheckPause(preemptor policy.Preemptor) *Pause {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, key := s.clock.Now(), getOwnerKey(preemptor.Pod, preemptor.Owner)
	var pod, owner RoundCounters
	if e := s.preemptors[preemptor.Pod.UID]; e != nil {
		pod, key = e.counters, e.owner
	}
	if entry := s.owners[key]; entry != nil {
		owner = entry.counters
	}
	switch {
	case pod.PausedUntil.After(now) && !owner.PausedUntil.After(pod.PausedUntil):
		return &Pause{Until: pod.PausedUntil, WastedRounds: pod.Wasted}
	case owner.PausedUntil.After(now):
		return &Pause{Until: owner.PausedUntil, WastedRounds: owner.Wasted, ForOwner: true}
	case key.uid == "":
		return nil
	}
	// Open rounds could together waste more than the owner has left. That does
	// not hold for preemptors that are deleted together, which count once.
	if (owner.Wasted == 0 || owner.Cause == CauseDeleted) && !s.hasUnconfirmedRejection(key) {
		return nil
	}
	if open := s.countOpenRounds(key, now); open >= max(1, s.maxWastedRounds[preemptor.Pod.Spec.SchedulerName]-owner.Wasted) {
		return &Pause{WastedRounds: owner.Wasted, ForOwner: true}
	}
	return nil
}

// hasUnconfirmedRejection reports whether one of the owner's pods has left the cache
// without being admitted. Its successor may arrive before its final status does.
func (s *Store) hasUnconfirmedRejection(owner ownerKey) bool {
	for e := range s.removed {
		if e.owner == owner && e.awaitsFinalStatus && e.round != nil && e.round.admittedAt.IsZero() {
			return true
		}
	}
	return false
}

// countOpenRounds omits bound pods that no kubelet has admitted for long, or one
// of them would block its owner forever.
func (s *Store) countOpenRounds(owner ownerKey, now time.Time) (open int) {
	for _, e := range s.preemptors {
		if e.owner == owner && e.round != nil && (e.pod.Spec.NodeName == "" || now.Sub(e.round.updatedAt) < initialPause) {
			open++
		}
	}
	return open
}

// RecordPause returns the record of a pause that ends at until, or false if the pod already has it.
func (s *Store) RecordPause(preemptor policy.Preemptor, until time.Time) (Record, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.getOrCreateEntry(preemptor.Pod, preemptor.Owner)
	if e.reportedPauseEnd.Equal(until) {
		return Record{}, false
	}
	e.reportedPauseEnd = until
	return s.newRecord(e), true
}
