// Package history counts the rounds of eviction made for each preemptor and each
// controller, and pauses those whose rounds keep being wasted.
package history

import (
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	"k8s.io/utils/clock"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

// Options connects a Store to its process. Each function is optional, and is
// called under the Store's lock.
type Options struct {
	// OnWastedRound reports a wasted round, and the pauses that it begins.
	OnWastedRound func(pod *v1.Pod, podPaused, ownerPaused bool)
	// OnOwnerChanged reports that CheckPause may now admit an owner's pods.
	OnOwnerChanged func(owner types.UID)
	// IsReservedForPeer reports whether another pod of at least pod's priority is nominated to node.
	IsReservedForPeer func(pod *v1.Pod, node string) bool
}

// Store is the history of one scheduler. It is safe for concurrent use.
type Store struct {
	clock   clock.PassiveClock
	options Options

	mu sync.Mutex
	// restored is set once Restore has run. Pod events are ignored before that.
	restored        bool
	maxWastedRounds map[string]int // by scheduler name
	preemptors      map[types.UID]*preemptorEntry
	owners          map[ownerKey]*ownerEntry // only those with wasted rounds
	// removed holds the preemptors that are deleted or await their final status.
	removed        sets.Set[*preemptorEntry]
	roundsByNode   roundIndex[string]
	roundsByVictim roundIndex[types.UID]
}

// preemptorEntry outlives its pod until the pod's last round has an outcome.
type preemptorEntry struct {
	pod        *v1.Pod
	owner      ownerKey
	counters   RoundCounters
	round      *round
	backoff    backoffState
	delayEnd   time.Time
	recordedAt time.Time
	// inFlight is set while a plan's API requests are being made.
	inFlight bool
	// deletedAt is when the pod was seen to be deleted or terminating.
	deletedAt time.Time
	// awaitsFinalStatus is set between ObservePodRemoved and ObserveFinalStatus.
	awaitsFinalStatus bool
	// reportedPauseEnd is the end of the last pause that was recorded on the pod.
	reportedPauseEnd time.Time
}

// ownerKey is the scope of a controller's counters. A new revision starts at
// zero, as a Deployment's new ReplicaSet does. A DaemonSet counts for each node.
type ownerKey struct {
	uid      types.UID
	revision string
	node     string
}

type ownerEntry struct {
	counters  RoundCounters
	updatedAt time.Time
	// lastDeletion is when the last preemptor that counted as CauseDeleted was deleted.
	lastDeletion time.Time
}

func getOwnerKey(pod *v1.Pod, owner types.UID) ownerKey {
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil || controller.UID != owner {
		return ownerKey{uid: owner}
	}
	key := ownerKey{uid: owner, revision: pod.Labels[appsv1.ControllerRevisionHashLabelKey]}
	if controller.Kind == "DaemonSet" {
		// Pods without a target node share the key "".
		key.node, _ = daemonutil.GetTargetNodeName(pod)
	}
	return key
}

// NewStore returns an empty Store.
func NewStore(clock clock.PassiveClock, options Options) *Store {
	return &Store{
		clock: clock, options: options,
		maxWastedRounds: map[string]int{},
		preemptors:      map[types.UID]*preemptorEntry{},
		owners:          map[ownerKey]*ownerEntry{},
		removed:         sets.New[*preemptorEntry](),
		roundsByNode:    roundIndex[string]{},
		roundsByVictim:  roundIndex[types.UID]{},
	}
}

// RegisterProfile makes the Store follow the pods of a scheduler name.
func (s *Store) RegisterProfile(schedulerName string, maxWastedRounds int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.maxWastedRounds[schedulerName] = maxWastedRounds
}

// Len counts the preemptors and owners in the Store.
func (s *Store) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.preemptors) + len(s.owners)
}

// PreemptorState is what a preemptor's history means for its next attempt.
type PreemptorState struct {
	// InFlight is set while a plan's API requests are being made.
	InFlight bool
	// Round is nil unless a round is open.
	Round   *Round
	Backoff Backoff
}

// GetState returns a copy of a preemptor's state.
func (s *Store) GetState(pod types.UID) PreemptorState {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.preemptors[pod]
	if e == nil {
		return PreemptorState{}
	}
	state := PreemptorState{InFlight: e.inFlight, Backoff: e.backoff.evaluate(s.clock.Now())}
	if e.round != nil && e.round.admittedAt.IsZero() {
		state.Round = e.round.clone()
	}
	return state
}

// FindRecordHolder returns the member that has its group's history, or nil. The
// history would otherwise be lost when the group gains a member.
func (s *Store) FindRecordHolder(members []*v1.Pod) (holder *v1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, member := range members {
		if e := s.preemptors[member.UID]; e != nil && (holder == nil || e.round != nil) {
			holder = member
		}
	}
	return holder
}

// StartDelay stores end as the end of the preemptor's preemptionDelay unless it has
// one, and returns the stored value. The pod's condition cannot serve after the
// first attempt: for a gated pod it dates from before the gate was removed.
func (s *Store) StartDelay(preemptor policy.Preemptor, end time.Time) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.getOrCreateEntry(preemptor.Pod, preemptor.Owner)
	if e.delayEnd.IsZero() {
		e.delayEnd = end
	}
	return e.delayEnd
}

func (s *Store) getOrCreateEntry(pod *v1.Pod, owner types.UID) *preemptorEntry {
	e := s.preemptors[pod.UID]
	if e == nil {
		e = &preemptorEntry{pod: pod, owner: getOwnerKey(pod, owner)}
		s.preemptors[pod.UID] = e
	}
	return e
}

func (s *Store) deleteEntry(e *preemptorEntry) {
	s.closeRound(e)
	delete(s.preemptors, e.pod.UID)
	s.removed.Delete(e)
}

func (s *Store) newRecord(e *preemptorEntry) Record {
	e.recordedAt = s.clock.Now().UTC()
	record := Record{Version: recordVersion, Time: e.recordedAt, Generation: e.pod.Generation, PodCounters: e.counters, Owner: e.owner.uid}
	if e.owner.uid != "" {
		record.OpenRounds = s.countOpenRounds(e.owner, e.recordedAt)
	}
	if owner := s.owners[e.owner]; owner != nil {
		record.OwnerCounters = owner.counters
	}
	return record
}
