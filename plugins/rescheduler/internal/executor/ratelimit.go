package executor

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

// waiterTimeout is how long past its retry time the next waiter keeps its position.
const waiterTimeout = 10 * time.Second

// RateLimiter limits the evictions of any one minute. A token bucket would let twice
// the limit through after an idle period. The zero value sets no limit.
type RateLimiter struct {
	mu     sync.Mutex
	limit  int
	recent []batch // by expiry
	// next is the preemptor that was rejected first. Smaller plans do not pass
	// it, or it could starve.
	next waiter
}

type batch struct {
	preemptor types.UID
	victims   int
	at        time.Time
}

// computeExpiry is a minute after a batch, or as many as a batch above the limit uses up.
func (l *RateLimiter) computeExpiry(b batch) time.Time {
	return b.at.Add(time.Minute * time.Duration(max(b.victims, l.limit)) / time.Duration(l.limit))
}

type waiter struct {
	preemptor types.UID
	priority  int32
	at        time.Time
}

// SetLimit lowers the limit to so many evictions a minute.
func (l *RateLimiter) SetLimit(perMinute int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limit == 0 || perMinute < l.limit {
		l.limit = perMinute
	}
}

// Admit counts a whole plan and returns zero, or returns when to ask again. A
// plan above the limit waits for a minute without evictions, and then consumes several.
// A system-critical preemptor is counted, but never waits.
func (l *RateLimiter) Admit(preemptor types.UID, priority int32, victims int, now time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limit == 0 || victims == 0 {
		return time.Time{}
	}
	for len(l.recent) > 0 && !l.computeExpiry(l.recent[0]).After(now) {
		l.recent = l.recent[1:]
	}
	mayWait := !policy.IsSystemCritical(priority)
	if next := l.next; mayWait && next.preemptor != preemptor && next.priority >= priority && now.Before(next.at.Add(waiterTimeout)) {
		if next.at.After(now) {
			return next.at.Add(time.Second)
		}
		return now.Add(time.Second)
	}
	if at := l.nextAvailableTime(victims); mayWait && !at.IsZero() {
		l.next = waiter{preemptor: preemptor, priority: priority, at: at}
		return at
	}
	if l.next.preemptor == preemptor {
		l.next = waiter{}
	}
	l.recent = append(l.recent, batch{preemptor: preemptor, victims: victims, at: now})
	slices.SortStableFunc(l.recent, func(a, b batch) int { return l.computeExpiry(a).Compare(l.computeExpiry(b)) })
	return time.Time{}
}

// nextAvailableTime is when so many more victims fit, or zero if they do now.
func (l *RateLimiter) nextAvailableTime(victims int) time.Time {
	for _, admitted := range slices.Backward(l.recent) {
		victims += admitted.victims
		if victims > l.limit {
			return l.computeExpiry(admitted)
		}
	}
	return time.Time{}
}

// Refund takes back the victims of a preemptor's last plan that were not evicted.
func (l *RateLimiter) Refund(preemptor types.UID, victims int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := len(l.recent) - 1; i >= 0; i-- {
		if b := &l.recent[i]; b.preemptor == preemptor {
			b.victims -= victims
			if b.victims <= 0 {
				l.recent = append(l.recent[:i], l.recent[i+1:]...)
			}
			return
		}
	}
}
