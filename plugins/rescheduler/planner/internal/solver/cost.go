// Package solver finds the set of items of lowest cost whose sizes add up to a
// demand. It works on plain numbers and knows nothing of Kubernetes.
package solver

import (
	"cmp"
	"math"
)

// Cost is the objective value of a set of victims. Its fields are compared in order.
type Cost struct {
	// Violations counts evictions beyond the capacity of a quota.
	Violations int
	// Priority is the highest priority among the victims, or NoPriority.
	Priority int64
	// Disruption is the sum of the victims' costs, in which a broken gang counts whole.
	Disruption int64
	// Weight is the sum of Weight over the victims.
	Weight int64
}

// NoPriority is the Priority of a set without victims: below any real one.
const NoPriority = math.MinInt64

var (
	// ZeroCost is the cost of an empty set.
	ZeroCost = Cost{Priority: NoPriority}
	// InfiniteCost is above every real cost.
	InfiniteCost = Cost{Violations: math.MaxInt}
)

// Weight shifts a priority above zero, so that a further victim always adds
// cost, even when its priority is negative.
func Weight(priority int32) int64 {
	return int64(priority) - math.MinInt32 + 1
}

// Compare orders costs, the lowest first.
func (c Cost) Compare(o Cost) int {
	switch {
	case c.Violations != o.Violations:
		return cmp.Compare(c.Violations, o.Violations)
	case c.Priority != o.Priority:
		return cmp.Compare(c.Priority, o.Priority)
	case c.Disruption != o.Disruption:
		return cmp.Compare(c.Disruption, o.Disruption)
	}
	return cmp.Compare(c.Weight, o.Weight)
}
