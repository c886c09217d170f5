package planner

import (
	"context"

	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/constraint"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/dryrun"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/solver"
)

// maxRejectionsPerNode is how often the filters may reject a node's solution before reprieveVictims takes over.
const maxRejectionsPerNode = 12

// nodeSearch selects the victims for one node at a time: solve, verify, add a constraint, repeat.
type nodeSearch struct {
	in          *input
	victims     *victimFilter
	runner      *dryrun.Runner
	constraints *constraint.Set
	diagnosis   *diagnosis

	remainingSteps int
	// suboptimal is set once a limit may have hidden a better plan.
	suboptimal bool
}

// selectVictims returns the best candidate on n within limit, or nil. One that
// only ties with incumbent is not verified, since it may never be chosen.
func (s *nodeSearch) selectVictims(ctx context.Context, n *nodeindex.Node, limit, incumbent Cost) *candidate {
	// This check pays off once a PDB has blocked another node.
	if len(s.diagnosis.pdbs) > 0 && !s.in.canViolatePDBs && !s.in.view.HasAssumedVictims(n) {
		if end := countPotentialVictims(s.in, n, solver.InfiniteCost); isBlockedByPDBs(s.in, n, end) {
			s.diagnosis.recordBlockedNode(n, end)
			return nil
		}
	}
	if status := s.constraints.CheckUnresolvableFilters(ctx, n); status != nil {
		s.diagnosis.recordRejection(status)
		return nil
	}
	var probed constraint.NodeConstraints
	canProbe := s.runner.RemainingRuns > 0
	for rejections := 0; ; rejections++ {
		problem := s.buildProblem(ctx, n, limit, probed)
		if problem == nil {
			return nil
		}
		if rejections == 0 && s.constraints.HasInfeasibleFilters() {
			if status := s.constraints.CheckInfeasibleFilters(ctx, n, problem.terminating, problem.listRemovable()); status != nil {
				s.diagnosis.recordRejection(status)
				return nil
			}
		}
		if rejections == maxRejectionsPerNode {
			return s.reprieveVictims(ctx, problem, 2)
		}
		c, optimal := s.solve(problem)
		s.suboptimal = s.suboptimal || !optimal
		if c == nil {
			s.diagnosis.recordShortage(problem)
			return nil
		}
		if c.cost == incumbent {
			return c
		}
		status := s.verify(ctx, c)
		if c.verified {
			return c
		}
		added := s.constraints.AddGenerator(ctx, status)
		if added {
			continue
		}
		if !canProbe && status.Plugin() != "" {
			return s.selectWithoutProbing(ctx, problem)
		}
		rejection := constraint.Rejection{Status: status, Node: n, Terminating: c.terminating, Victims: c.victims, Removable: problem.listRemovable()}
		if status := s.constraints.Probe(ctx, rejection, &probed); status != nil {
			s.diagnosis.recordRejection(status)
			return nil
		}
	}
}

// solve returns an unverified candidate or nil, and whether the solver finished.
func (s *nodeSearch) solve(problem *nodeProblem) (_ *candidate, optimal bool) {
	solution := s.in.buffers.solver.Solve(&problem.numeric, problem.limit, min(maxStepsPerNode, s.remainingSteps))
	s.remainingSteps -= solution.Steps
	if !solution.Found {
		return nil, solution.Optimal
	}
	s.in.buffers.solver.ImproveBySwaps(&problem.numeric, solution.Items)
	return problem.newCandidate(solution.Items, solution.Cost), solution.Optimal
}

// verify sets c.verified by running all filters on a new dry run, from which pods are only removed.
func (s *nodeSearch) verify(ctx context.Context, c *candidate) *fwk.Status {
	if len(c.victims)+len(c.terminating) == 0 {
		// A status without a plugin is an extender's, and nothing would change for it.
		if status := s.in.statuses.Get(c.node.Name); status.Plugin() == "" {
			return status
		}
	}
	status := s.runner.Start(ctx, c.node, c.terminating, c.victims).RunFilters(ctx)
	c.verified = status.IsSuccess()
	return status
}
