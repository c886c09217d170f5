package history

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	initialBackoff = time.Second
	maxBackoff     = time.Minute
	// A transient failure must not move a plan to costlier victims, so a victim
	// is excluded only after so many failed plans in a row.
	maxConsecutiveFailures = 3
	exclusionDuration      = 5 * time.Minute
)

// Failure is an API request that ended a plan.
type Failure struct {
	// Message is shown to the preemptor's owner.
	Message string
	// Victim is the pod that could not be evicted for a reason of its own, or "".
	Victim types.UID
	// DeniedByPDB does not lengthen the backoff: package pdb delays the next eviction.
	DeniedByPDB bool
}

// Backoff is what failed plans mean for the next one.
type Backoff struct {
	// RetryAt is zero unless the pod is backing off, for the reason in Message.
	RetryAt time.Time
	Message string
	// RetryLimitReached is set after maxConsecutiveFailures.
	RetryLimitReached bool
	// ExcludedVictims must not be chosen before ExcludedUntil.
	ExcludedVictims sets.Set[types.UID]
	ExcludedUntil   time.Time
}

type backoffState struct {
	last     Backoff
	failures int
}

func (s *backoffState) record(failure *Failure, now time.Time) {
	if failure == nil || failure.DeniedByPDB {
		s.failures = 0
	}
	if failure == nil {
		return
	}
	s.last.Message, s.last.RetryAt = failure.Message, now.Add(computeBackoff(initialBackoff, s.failures, maxBackoff))
	s.failures++
	if s.failures >= maxConsecutiveFailures && failure.Victim != "" {
		s.last.ExcludedVictims = s.evaluate(now).ExcludedVictims.Clone().Insert(failure.Victim)
		s.last.ExcludedUntil = now.Add(exclusionDuration)
	}
}

// evaluate returns the Backoff without what has expired at now.
func (s *backoffState) evaluate(now time.Time) Backoff {
	current := s.last
	current.RetryLimitReached = s.failures >= maxConsecutiveFailures
	if !current.RetryAt.After(now) {
		current.RetryAt = time.Time{}
	}
	if !current.ExcludedUntil.After(now) {
		current.ExcludedVictims, current.ExcludedUntil = nil, time.Time{}
	}
	return current
}

func computeBackoff(initial time.Duration, doublings int, limit time.Duration) time.Duration {
	return min(initial<<min(doublings, 16), limit)
}
