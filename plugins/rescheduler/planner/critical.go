package planner

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

// maxWaitReductions bounds limitWait's searches. Each halves the remaining candidates on average.
const maxWaitReductions = 16

// limitWait keeps a system-critical preemptor from waiting for terminating pods for
// longer than a plan with victims would take. It never violates a further PDB to that end.
func (p *Planner) limitWait(ctx context.Context, request Request, decision *Decision) (*Decision, error) {
	now := p.cluster.clock.Now()
	for range maxWaitReductions {
		_, end := decision.Plan.ComputeDeletionTimes(p.args, now)
		endsLast := func(victim *v1.Pod) bool {
			return victim.DeletionTimestamp == nil && !policy.ComputeDeletionTime(victim, p.args, now).Before(end)
		}
		if !end.After(now) || slices.ContainsFunc(decision.Plan.Victims, endsLast) {
			break
		}
		s, err := p.newSearch(ctx, request)
		if err != nil {
			return nil, err
		}
		s.victims.now, s.victims.deadline = now, now.Add(min(end.Sub(now)-time.Nanosecond, policy.TerminationHorizon))
		next, err := s.decide(ctx)
		if err != nil {
			return nil, err
		}
		if next.Plan == nil || next.Plan.Cost.Violations > decision.Plan.Cost.Violations {
			break
		}
		if _, nextEnd := next.Plan.ComputeDeletionTimes(p.args, now); !nextEnd.Before(end) {
			break
		}
		decision = next
	}
	return decision, nil
}
