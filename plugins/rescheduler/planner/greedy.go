package planner

import (
	"context"
	"slices"
)

// selectWithoutProbing replaces constraint.Set.Probe once the filter runs of a decision are used up.
// Like DefaultPreemption, it gives up on a node that the filters reject with all potential victims removed.
func (s *nodeSearch) selectWithoutProbing(ctx context.Context, problem *nodeProblem) *candidate {
	s.suboptimal = true
	status := s.runner.Start(ctx, problem.node, problem.terminating, slices.Concat(problem.groups...)).RunFilters(ctx)
	if status.IsSuccess() {
		return s.reprieveVictims(ctx, problem, 1)
	}
	if len(problem.excluded) > 0 {
		// If a victim rule is the cause, the preemptor must be requeued when that no longer applies.
		status = s.runner.Start(ctx, problem.node, problem.terminating, problem.listRemovable()).RunFilters(ctx)
	}
	if status.IsSuccess() {
		s.diagnosis.recordExclusions(problem.excluded[0].reason, problem.excluded)
	} else {
		s.diagnosis.recordRejection(status)
	}
	return nil
}

// reprieveVictims is the greedy fallback. While a pod that the preemptor needs is removed every
// filter run fails, so passCount must be 2 unless the filters accept the node without all items.
func (s *nodeSearch) reprieveVictims(ctx context.Context, problem *nodeProblem, passCount int) *candidate {
	s.suboptimal = true
	for _, order := range problem.numeric.ListReprieveOrders() {
		items := s.reprieveInOrder(ctx, problem, order, passCount)
		cost, permitted := problem.numeric.ComputeCost(items)
		if !permitted || cost.Compare(problem.limit) > 0 {
			continue
		}
		c := problem.newCandidate(items, cost)
		if status := s.verify(ctx, c); !c.verified {
			s.diagnosis.recordRejection(status)
			return nil
		}
		return c
	}
	s.diagnosis.recordShortage(problem)
	return nil
}

// reprieveInOrder removes all items, restores those that the filters allow, and returns the rest.
func (s *nodeSearch) reprieveInOrder(ctx context.Context, problem *nodeProblem, items []int, passCount int) []int {
	dryRun := s.runner.Start(ctx, problem.node, problem.terminating, slices.Concat(problem.groups...))
	for range passCount {
		var required []int
		for _, item := range items {
			dryRun.Restore(ctx, problem.groups[item])
			if !dryRun.RunFilters(ctx).IsSuccess() {
				required = append(required, item)
				dryRun.Remove(ctx, problem.groups[item])
			}
		}
		items = required
	}
	return items
}
