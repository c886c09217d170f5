package requeue

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// droppedEventDelay equals the queue's initial backoff. Sooner, a pod would mostly find its
// victims still there, and the queue's copies of a group's members would lack their nominations.
const droppedEventDelay = time.Second

// YieldDelay lets another scheduler act on an event first, and our cache see the result.
const YieldDelay = time.Second

// gate keeps a preemptor out of the active queue while its plan is executed.
type gate struct {
	closed bool
	// activationPending is set if one of the pod's Conditions was met meanwhile.
	activationPending bool
	// eventDropped is set if PreEnqueue rejected the pod, which makes the queue discard its event.
	eventDropped bool
}

// CloseGate makes TryEnqueue fail for pod until OpenGate.
func (r *Requeuer) CloseGate(pod *v1.Pod) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.getOrCreateEntry(pod).gate.closed = true
}

// TryEnqueue reports whether a pod may enter the active queue. If not, it is retried after OpenGate.
func (r *Requeuer) TryEnqueue(pod types.UID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[pod]
	if e == nil || !e.gate.closed {
		return true
	}
	e.gate.eventDropped = true
	return false
}

// OpenGate retries a pod only if that was requested while its gate was closed.
func (r *Requeuer) OpenGate(pod types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[pod]
	if e == nil {
		return
	}
	switch {
	case e.gate.activationPending:
		r.Requeue(pod)
	case e.gate.eventDropped:
		r.queue.AddAfter(task{pod: pod}, droppedEventDelay)
	}
	e.gate = gate{}
}

// TryEnqueueAfterDelay reports whether a registered pod has waited for YieldDelay since
// the event that would have retried it. If not, it is retried when it has.
func (r *Requeuer) TryEnqueueAfterDelay(pod types.UID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[pod]
	if e == nil {
		return true
	}
	if e.yieldsUntil.IsZero() {
		e.yieldsUntil = time.Now().Add(YieldDelay)
	}
	if remaining := time.Until(e.yieldsUntil); remaining > 0 {
		r.queue.AddAfter(task{pod: pod}, remaining)
		return false
	}
	return true
}
