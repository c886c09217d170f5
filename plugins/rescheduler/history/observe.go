package history

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
)

// ObservePod follows a pod that was added (old is nil) or updated. A standby
// thereby keeps the same history as the leader.
func (s *Store) ObservePod(old, pod *v1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.restored {
		return
	}
	if pod.Spec.NodeName != "" && (old == nil || old.Spec.NodeName == "") {
		s.observeBinding(pod, old != nil)
	}
	for _, r := range s.roundsByVictim[pod.UID] {
		r.Victims[pod.UID] = pod
		r.Evicted = r.Evicted || r.Restored && pod.DeletionTimestamp != nil
	}

	e := s.preemptors[pod.UID]
	if pod.DeletionTimestamp == nil && !IsAdmittedByKubelet(pod) && (e == nil || !e.inFlight) {
		if record, ok := s.readOwnRecord(pod); ok && (e == nil || record.Time.After(e.recordedAt)) {
			e = s.restoreEntry(pod, record)
			s.restoreOwner(e.owner, record, false)
		}
	}
	if e == nil {
		return
	}
	// While a victim remains the pod does not fit, so the error is that of a filter or an extender.
	if e.round != nil && hasSchedulerError(pod) && !hasSchedulerError(e.pod) && len(e.round.ListKnownVictims()) == 0 {
		e.round.BindingDenied = true
	}
	e.pod = pod
	switch {
	case pod.DeletionTimestamp != nil:
		s.observeDeletion(e)
	case IsAdmittedByKubelet(pod):
		s.observeAdmission(e, s.clock.Now())
	}
}

// observeBinding takes transitionSeen to be false for a pod that was first seen
// bound, which may be an old pod that the initial list delivers late.
func (s *Store) observeBinding(pod *v1.Pod, transitionSeen bool) {
	for _, r := range s.roundsByNode[pod.Spec.NodeName] {
		preemptor := r.preemptor.pod
		if pod.UID == preemptor.UID || !transitionSeen && !r.IsArrival(pod) {
			continue
		}
		if r.arrivals == nil {
			r.arrivals = sets.New[types.UID]()
		}
		r.arrivals.Insert(pod.UID)
		if corev1helpers.PodPriority(pod) < corev1helpers.PodPriority(preemptor) {
			continue
		}
		r.UsedByPeer = true
		_, served := s.maxWastedRounds[pod.Spec.SchedulerName]
		r.usedByForeignPeer = r.usedByForeignPeer || !served
	}
}

// observeAdmission keeps the round open for earlyFailurePeriod. Only an owner whose
// pods have been failing early must wait that long for its counters to be reset.
func (s *Store) observeAdmission(e *preemptorEntry, now time.Time) {
	if e.round != nil && !e.round.admittedAt.IsZero() {
		return
	}
	if owner := s.owners[e.owner]; owner != nil && owner.counters.Cause != CauseFailed && (e.round != nil || e.counters.Wasted > 0) {
		s.resetOwner(e.owner)
	}
	if e.round == nil || e.owner.uid == "" {
		s.deleteEntry(e)
		return
	}
	e.round.admittedAt, e.round.updatedAt = now, now
	e.counters, e.backoff, e.delayEnd = RoundCounters{}, backoffState{}, time.Time{}
}

func (s *Store) observeDeletion(e *preemptorEntry) {
	if e.deletedAt.IsZero() {
		e.deletedAt = s.clock.Now()
		s.removed.Insert(e)
	}
	s.resolveDeleted(e, false)
}

// ObservePodRemoved follows a pod that left the pod cache, which omits finished pods.
// If it reports true, the caller must read the pod from the API and call ObserveFinalStatus.
func (s *Store) ObservePodRemoved(pod *v1.Pod) (needsFinalStatus bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.roundsByVictim[pod.UID]) > 0 {
		r := s.roundsByVictim[pod.UID][0]
		r.Evicted, r.updatedAt = r.Evicted || r.Restored, s.clock.Now()
		s.removeVictim(r, pod.UID)
	}
	e := s.preemptors[pod.UID]
	switch {
	case e == nil || e.awaitsFinalStatus:
	case e.round == nil || pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil || !e.deletedAt.IsZero():
		s.observeDeletion(e)
	default:
		e.awaitsFinalStatus = true
		s.removed.Insert(e)
		return true
	}
	return false
}

// ObserveFinalStatus ends the round of a bound pod that finished or was rejected.
// final is nil if the pod could not be read: controllers delete failed pods promptly.
func (s *Store) ObserveFinalStatus(uid types.UID, final *v1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.preemptors[uid]
	if e == nil {
		return
	}
	defer s.deleteEntry(e)
	if e.round == nil || !e.round.Evicted {
		return
	}
	admitted := !e.round.admittedAt.IsZero()
	failed := !admitted || e.pod.Spec.RestartPolicy == v1.RestartPolicyAlways
	if final != nil {
		admitted, failed = admitted || IsAdmittedByKubelet(final), final.Status.Phase == v1.PodFailed
	}
	switch {
	case !failed && final == nil:
		// The outcome is unknown.
	case !failed:
		s.resetOwner(e.owner)
	case !admitted && e.round.usedByForeignPeer:
		// The capacity serves a pod with as much right to it, on whichever node this one was then rejected.
	case admitted:
		s.countWastedRound(e, true, CauseFailed)
	default:
		s.countWastedRound(e, true, "")
	}
}
