package history

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

// Round is one set of evictions for a preemptor, whose outcome is not known yet.
type Round struct {
	// Node is where the preemptor is to run.
	Node string
	// Nodes includes Node, and for a pod group the nodes of the other members.
	Nodes sets.Set[string]
	// Victims holds those that still exist, as last seen. A value is nil until then.
	Victims map[types.UID]*v1.Pod
	// Evicted is set once a victim has been evicted.
	Evicted bool
	// Restored is set for a round that another process began.
	Restored bool
	// BindingDenied is set once the preemptor has fitted and its binding has failed.
	BindingDenied bool
	// UsedByPeer is set once a pod of at least the preemptor's priority was bound to one of the round's nodes.
	UsedByPeer bool

	beganAt  time.Time
	arrivals sets.Set[types.UID]
}

func (r *Round) clone() *Round {
	clone := *r
	clone.Nodes, clone.Victims, clone.arrivals = maps.Clone(r.Nodes), maps.Clone(r.Victims), maps.Clone(r.arrivals)
	return &clone
}

// HasVictim reports whether pod is one of the round's remaining victims.
func (r *Round) HasVictim(pod *v1.Pod) bool {
	_, ok := r.Victims[pod.UID]
	return ok
}

// ListKnownVictims returns the remaining victims that have been seen.
func (r *Round) ListKnownVictims() []*v1.Pod {
	return slices.DeleteFunc(slices.Collect(maps.Values(r.Victims)), func(victim *v1.Pod) bool { return victim == nil })
}

// IsArrival reports whether pod, which is assumed or bound, got its node after the round began.
func (r *Round) IsArrival(pod *v1.Pod) bool {
	if r.arrivals.Has(pod.UID) {
		return true
	}
	_, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	if scheduled == nil || scheduled.Status != v1.ConditionTrue {
		return pod.Status.Phase == v1.PodPending
	}
	// The API keeps whole seconds, so on the round's node only arrivals is exact.
	if pod.Spec.NodeName == r.Node {
		return scheduled.LastTransitionTime.After(r.beganAt)
	}
	return !scheduled.LastTransitionTime.Time.Before(r.beganAt.Truncate(time.Second))
}

type round struct {
	Round
	preemptor *preemptorEntry
	// allVictims includes those that are gone.
	allVictims sets.Set[types.UID]
	// updatedAt is when the round began, or a victim or the preemptor last changed.
	updatedAt time.Time
	// usedByForeignPeer is UsedByPeer for the pods of other schedulers.
	usedByForeignPeer bool
	// admittedAt is when the kubelet admitted the preemptor.
	admittedAt time.Time
}

type roundIndex[K comparable] map[K][]*round

func (x roundIndex[K]) add(key K, r *round) {
	if !slices.Contains(x[key], r) {
		x[key] = append(x[key], r)
	}
}

func (x roundIndex[K]) remove(key K, r *round) {
	x[key] = slices.DeleteFunc(x[key], func(other *round) bool { return other == r })
	if len(x[key]) == 0 {
		delete(x, key)
	}
}

// Outcome is how a round ended whose preemptor is still pending.
type Outcome int

const (
	// NotWasted counts for nobody: a pod of at least the preemptor's priority has the capacity.
	NotWasted Outcome = iota
	// WastedForPod counts for the pod only, since its siblings need not meet the
	// same cause: a stuck victim, a denied eviction or a changed node.
	WastedForPod
	// Wasted counts for the pod and its owner: the binding was denied, or a lower pod took the capacity.
	Wasted
)

// BeginRound opens a round on nodes, or extends the open one, and marks the preemptor
// as in flight. The record must be stored before any eviction, and FinishExecution must follow.
func (s *Store) BeginRound(preemptor policy.Preemptor, nodes []string, victims []*v1.Pod) Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.getOrCreateEntry(preemptor.Pod, preemptor.Owner)
	e.pod, e.inFlight = preemptor.Pod, true
	if e.round != nil && !e.round.admittedAt.IsZero() {
		s.closeRound(e) // That round was for an earlier resize.
	}
	record := s.newRecord(e)
	if e.round == nil && len(victims) == 0 {
		return record
	}
	r := s.openRound(e, nodes, record.Time)
	for _, victim := range victims {
		s.addVictim(r, victim.UID, victim)
	}
	record.Node, record.Victims = r.Node, sets.List(r.allVictims)
	return record
}

func (s *Store) openRound(e *preemptorEntry, nodes []string, now time.Time) *round {
	if e.round == nil {
		e.round = &round{
			Victims: map[types.UID]*v1.Pod{}, beganAt: now,
			preemptor: e, Nodes: sets.New[string](), allVictims: sets.New[types.UID](),
		}
	}
	r := e.round
	r.Node, r.updatedAt = nodes[0], now
	for _, node := range nodes {
		r.Nodes.Insert(node)
		s.roundsByNode.add(node, r)
	}
	return r
}

func (s *Store) addVictim(r *round, uid types.UID, pod *v1.Pod) {
	r.Victims[uid] = pod
	r.allVictims.Insert(uid)
	s.roundsByVictim.add(uid, r)
}

func (s *Store) removeVictim(r *round, uid types.UID) {
	delete(r.Victims, uid)
	s.roundsByVictim.remove(uid, r)
}

// RecordCanceledBinding records that a victim only went back to the queue. It
// keeps its UID, so choosing it again is a new round. If the victim had a round
// of its own, the preemptor has its capacity, so that round was not wasted.
func (s *Store) RecordCanceledBinding(preemptor, victim types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.preemptors[preemptor]; e != nil && e.round != nil {
		s.removeVictim(e.round, victim)
	}
	if e := s.preemptors[victim]; e != nil {
		s.closeRound(e)
	}
}

// FinishExecution records the result of a plan's API requests. failure is nil if all succeeded.
func (s *Store) FinishExecution(preemptor types.UID, evicted bool, failure *Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.preemptors[preemptor]
	if e == nil {
		return
	}
	e.inFlight = false
	e.backoff.record(failure, s.clock.Now())
	if e.round != nil {
		e.round.Evicted = e.round.Evicted || evicted
		if failure != nil && !e.round.Evicted {
			s.closeRound(e)
		}
	}
	if !e.deletedAt.IsZero() {
		s.resolveDeleted(e, false)
	}
}

// EndRound closes a pending preemptor's round. One that evicted nobody is never counted.
func (s *Store) EndRound(preemptor types.UID, outcome Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.preemptors[preemptor]
	if e == nil || e.round == nil {
		return
	}
	if e.round.Evicted && outcome != NotWasted {
		s.countWastedRound(e, outcome == Wasted, "")
	}
	s.closeRound(e)
}

func (s *Store) closeRound(e *preemptorEntry) {
	r := e.round
	if r == nil {
		return
	}
	e.round = nil
	for node := range r.Nodes {
		s.roundsByNode.remove(node, r)
	}
	for uid := range r.Victims {
		s.roundsByVictim.remove(uid, r)
	}
	s.notifyOwnerChanged(e.owner)
}

func (s *Store) notifyOwnerChanged(owner ownerKey) {
	if owner.uid != "" && s.options.OnOwnerChanged != nil {
		s.options.OnOwnerChanged(owner.uid)
	}
}
