package history

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// Restore rebuilds the history from the records of existing pods, finished ones included.
// listPods runs under the Store's lock, so that no pod event falls between it and ObservePod.
func (s *Store) Restore(listPods func() []*v1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pods := listPods()
	var changes []ownerChange
	for _, pod := range pods {
		if record, ok := s.readOwnRecord(pod); ok {
			changes = append(changes, s.restorePod(pod, record)...)
		}
	}
	slices.SortStableFunc(changes, func(a, b ownerChange) int { return a.time.Compare(b.time) })
	for _, change := range changes {
		change.apply()
	}
	s.restoreVictims(pods)
	s.restored = true
	s.resync()
}

// ownerChange is one past change to an owner's counters.
type ownerChange struct {
	time  time.Time
	apply func()
}

// restorePod restores a pod's own state, and returns what its record and status show of its owner.
func (s *Store) restorePod(pod *v1.Pod, record Record) []ownerChange {
	key, limit := getOwnerKey(pod, record.Owner), s.maxWastedRounds[pod.Spec.SchedulerName]
	changes := []ownerChange{{record.Time, func() { s.restoreOwner(key, record, true) }}}
	admitted, terminal := IsAdmittedByKubelet(pod), podutil.IsPodTerminal(pod)
	if !admitted && !terminal {
		if pod.DeletionTimestamp == nil {
			s.restoreEntry(pod, record)
		}
		return changes
	}
	if len(record.Victims) == 0 || record.Owner == "" || pod.DeletionTimestamp != nil {
		return changes
	}
	start, finish := getStartTime(pod, record.Time), getFinishTime(pod, record.Time)
	switch {
	case pod.Status.Phase == v1.PodFailed && finish.Sub(start) < earlyFailurePeriod:
		cause := Cause("")
		if admitted {
			cause = CauseFailed
		}
		return append(changes, ownerChange{finish, func() {
			s.getOrCreateOwner(key, finish).counters.recordWastedRound(finish, limit, cause)
		}})
	case !terminal && s.clock.Since(start) < earlyFailurePeriod:
		return append(changes, ownerChange{start, func() { s.observeAdmission(s.restoreEntry(pod, record), start) }})
	}
	return append(changes, ownerChange{start, func() { s.resetOwner(key) }})
}

// restoreVictims finds out which restored rounds evicted: a record precedes its evictions.
func (s *Store) restoreVictims(pods []*v1.Pod) {
	for _, pod := range pods {
		for _, r := range s.roundsByVictim[pod.UID] {
			r.Victims[pod.UID] = pod
		}
	}
	for _, e := range s.preemptors {
		if r := e.round; r != nil {
			for uid, victim := range r.Victims {
				gone := victim == nil || podutil.IsPodTerminal(victim)
				r.Evicted = r.Evicted || gone || victim.DeletionTimestamp != nil
				if gone {
					s.removeVictim(r, uid)
				}
			}
		}
	}
}

func (s *Store) readOwnRecord(pod *v1.Pod) (Record, bool) {
	if _, served := s.maxWastedRounds[pod.Spec.SchedulerName]; !served {
		return Record{}, false
	}
	record, ok := ReadRecord(pod)
	earlierResize := ok && resourcehelper.IsPodResizeDeferred(pod) && record.Generation != pod.Generation
	return record, ok && !earlierResize
}

// restoreEntry replaces a preemptor's state with a record that another process wrote.
func (s *Store) restoreEntry(pod *v1.Pod, record Record) *preemptorEntry {
	e := s.getOrCreateEntry(pod, record.Owner)
	previous := e.round
	s.closeRound(e)
	e.recordedAt, e.counters, e.reportedPauseEnd = record.Time, record.PodCounters, record.PausedUntil()
	if len(record.Victims) == 0 {
		return e
	}
	r := s.openRound(e, []string{record.Node}, record.Time)
	r.Restored = true
	for _, uid := range record.Victims {
		s.addVictim(r, uid, nil)
		// The record of an extended round also lists the victims that have gone.
		r.Evicted = r.Evicted || previous != nil && previous.Evicted && previous.allVictims.Has(uid)
	}
	return e
}

// restoreOwner takes an owner's counters from a record. Lower counters show a reset only if
// inOrder is set, and the rounds that were open then do not explain the difference.
func (s *Store) restoreOwner(key ownerKey, record Record, inOrder bool) {
	owner, recorded := s.owners[key], record.OwnerCounters.Wasted
	switch {
	case owner != nil && owner.counters.Wasted > recorded && (!inOrder || owner.counters.Wasted <= recorded+record.OpenRounds):
	case recorded > 0:
		s.getOrCreateOwner(key, record.Time).counters = record.OwnerCounters
	default:
		s.resetOwner(key)
	}
}
