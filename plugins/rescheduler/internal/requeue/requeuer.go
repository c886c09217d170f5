// Package requeue retries pending pods after changes that the scheduling queue
// does not know of. It is the only caller of Activate.
package requeue

import (
	"context"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/util/workqueue"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/clock"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// These wait for other goroutines, so they are real time.
const (
	// deletionDelay lets the scheduler's cache see a deletion first. If it is too
	// short, the pod fails once more and the queue retries it as usual.
	deletionDelay = 20 * time.Millisecond
	// cacheDelay does the same for events that the queue ignores. Equal events are
	// merged within a window of that length, and delayed from the window's end.
	cacheDelay = 250 * time.Millisecond
	// minInterval is the least time between two activations of a pod, which skip the queue's backoff.
	minInterval = 100 * time.Millisecond
)

// Requeuer is safe for concurrent use. No method blocks or calls the scheduling
// queue, so each may be called under any lock.
type Requeuer struct {
	clock     clock.WithDelayedExecution
	activator fwk.PodActivator
	pods      corelisters.PodLister
	queue     workqueue.TypedDelayingInterface[task]

	mu           sync.Mutex
	entries      map[types.UID]*entry
	byTopicKind  entryIndex[string]
	byAwaitedPod entryIndex[types.UID]
	// missedEvents is nil except between BeginDecision and Register.
	missedEvents []Event
}

// task is the activation of pod, or else a delayed event.
type task struct {
	pod   types.UID
	event Event
	// window keeps the queue from merging an event into an equal one that is due too soon.
	window int64
}

type entry struct {
	pod         *v1.Pod
	topics      []Topic
	awaitedPods sets.Set[types.UID]
	timer       clock.Timer
	activatedAt time.Time
	gate        gate
	// yieldsUntil is set by TryEnqueueAfterDelay, and reset by the attempt that follows.
	yieldsUntil time.Time
	registered  bool
}

func (e *entry) matches(event Event) bool {
	return int64(corev1helpers.PodPriority(e.pod)) < event.BelowPriority && slices.Contains(e.topics, event.Topic)
}

type entryIndex[K comparable] map[K]sets.Set[*entry]

func (x entryIndex[K]) add(key K, e *entry) {
	if x[key] == nil {
		x[key] = sets.New[*entry]()
	}
	x[key].Insert(e)
}

func (x entryIndex[K]) remove(key K, e *entry) {
	delete(x[key], e)
	if len(x[key]) == 0 {
		delete(x, key)
	}
}

// New returns a Requeuer, whose Run must be called. clock times the deadlines.
func New(clock clock.WithDelayedExecution, activator fwk.PodActivator, pods corelisters.PodLister) *Requeuer {
	return &Requeuer{
		clock: clock, activator: activator, pods: pods,
		queue:        workqueue.NewTypedDelayingQueue[task](),
		entries:      map[types.UID]*entry{},
		byTopicKind:  entryIndex[string]{},
		byAwaitedPod: entryIndex[types.UID]{},
	}
}

// Run activates pods until ctx ends.
func (r *Requeuer) Run(ctx context.Context) {
	context.AfterFunc(ctx, r.queue.ShutDown)
	logger := klog.FromContext(ctx)
	for {
		next, stopped := r.queue.Get()
		if stopped {
			break
		}
		if next.pod == "" {
			r.notify(next.event)
		} else if pod := r.beginActivation(next.pod); pod != nil {
			r.activator.Activate(logger, map[string]*v1.Pod{pod.Name: pod})
		}
		r.queue.Done(next)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.entries {
		r.clearConditions(e)
	}
}

// beginActivation returns the pod to activate, or nil if it is forgotten, gated or must wait.
func (r *Requeuer) beginActivation(uid types.UID) *v1.Pod {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[uid]
	if e == nil {
		return nil
	}
	if e.gate.closed {
		e.gate.activationPending = true
		return nil
	}
	if wait := minInterval - time.Since(e.activatedAt); wait > 0 {
		r.queue.AddAfter(task{pod: uid}, wait)
		return nil
	}
	e.activatedAt = time.Now()
	return e.pod
}

// BeginDecision keeps all events for the next Register. Only one decision is made at a time.
func (r *Requeuer) BeginDecision() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.missedEvents = []Event{}
}

// Register replaces a pod's conditions. One that has been met since BeginDecision takes effect at once.
func (r *Requeuer) Register(pod *v1.Pod, conditions Conditions) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, activation := r.getOrCreateEntry(pod), task{pod: pod.UID}
	r.clearConditions(e)
	e.registered, e.yieldsUntil = true, time.Time{}
	if !conditions.Deadline.IsZero() {
		e.timer = r.clock.AfterFunc(conditions.Deadline.Sub(r.clock.Now()), func() { r.queue.Add(activation) })
	}
	e.topics = conditions.Topics
	for _, topic := range e.topics {
		r.byTopicKind.add(topic.kind, e)
	}
	if slices.ContainsFunc(r.missedEvents, e.matches) {
		r.queue.Add(activation)
	}
	r.missedEvents = nil
	for _, awaited := range conditions.PodsDeleted {
		if upstream.GetCachedPod(r.pods, awaited) != nil {
			e.awaitedPods.Insert(awaited.UID)
			r.byAwaitedPod.add(awaited.UID, e)
		}
	}
	if len(conditions.PodsDeleted) > 0 && len(e.awaitedPods) == 0 {
		r.queue.AddAfter(activation, deletionDelay)
	}
}

// IsRegistered reports whether Register was called for a pod that is not forgotten.
func (r *Requeuer) IsRegistered(pod types.UID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[pod]
	return e != nil && e.registered
}

// Subscribe adds topic to a pending pod's conditions, until the next Register.
func (r *Requeuer) Subscribe(pod *v1.Pod, topic Topic) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Otherwise Forget may have been called already.
	if current := upstream.GetCachedPod(r.pods, pod); current == nil || !policy.IsPending(current) {
		return
	}
	if e := r.getOrCreateEntry(pod); !slices.Contains(e.topics, topic) {
		e.topics = append(e.topics, topic)
		r.byTopicKind.add(topic.kind, e)
	}
}

// Requeue retries a registered pod as soon as its gate is open.
func (r *Requeuer) Requeue(pod types.UID) {
	r.queue.Add(task{pod: pod})
}

// Notify retries the pods that registered for topic.
func (r *Requeuer) Notify(topic Topic) {
	r.notify(Event{topic, AnyPriority})
}

// NotifyAfterCacheUpdate is Notify for a change that the scheduler's cache, whose
// handlers run concurrently with the caller, must see first.
func (r *Requeuer) NotifyAfterCacheUpdate(topic Topic, belowPriority int64) {
	window := time.Now().Truncate(cacheDelay)
	r.queue.AddAfter(task{event: Event{topic, belowPriority}, window: window.UnixNano()}, time.Until(window.Add(2*cacheDelay)))
}

func (r *Requeuer) notify(event Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.missedEvents != nil {
		r.missedEvents = append(r.missedEvents, event)
	}
	for e := range r.byTopicKind[event.Topic.kind] {
		if e.matches(event) {
			r.Requeue(e.pod.UID)
		}
	}
}

// NotifyPodDeleted retries the pods that waited for no other deletion than this one.
func (r *Requeuer) NotifyPodDeleted(deleted types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for e := range r.byAwaitedPod[deleted] {
		e.awaitedPods.Delete(deleted)
		if len(e.awaitedPods) == 0 {
			r.queue.AddAfter(task{pod: e.pod.UID}, deletionDelay)
		}
	}
	delete(r.byAwaitedPod, deleted)
}

// Forget drops all state of a pod that is no longer pending.
func (r *Requeuer) Forget(pod types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.entries[pod]; e != nil {
		r.clearConditions(e)
		delete(r.entries, pod)
	}
}

// Len counts the registered pods.
func (r *Requeuer) Len() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.entries)
}

func (r *Requeuer) getOrCreateEntry(pod *v1.Pod) *entry {
	e := r.entries[pod.UID]
	if e == nil {
		e = &entry{awaitedPods: sets.New[types.UID]()}
		r.entries[pod.UID] = e
	}
	e.pod = pod
	return e
}

func (r *Requeuer) clearConditions(e *entry) {
	if e.timer != nil {
		e.timer.Stop()
	}
	for _, topic := range e.topics {
		r.byTopicKind.remove(topic.kind, e)
	}
	for uid := range e.awaitedPods {
		r.byAwaitedPod.remove(uid, e)
	}
	e.timer, e.topics = nil, nil
	clear(e.awaitedPods)
}
