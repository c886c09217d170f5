package constraint

import (
	"context"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
)

// NodeConstraints are what Probe has found for one node.
type NodeConstraints struct {
	Covers []Cover
	// Retentions are sets of pods of which the preemptor needs at least one to remain.
	Retentions [][]*nodeindex.Pod
}

// Rejection is a set of victims that a filter has rejected.
type Rejection struct {
	Status               *fwk.Status
	Node                 *nodeindex.Node
	Terminating, Victims []*nodeindex.Pod
	// Removable holds all potential victims, and the pods that a victim rule excludes.
	Removable []*nodeindex.Pod
}

// Probe handles a rejection that no generator does, by removing and restoring pods. It adds
// a constraint to constraints, or else returns the status that makes the node infeasible.
func (s *Set) Probe(ctx context.Context, r Rejection, constraints *NodeConstraints) *fwk.Status {
	plugin := r.Status.Plugin()
	if plugin == "" {
		return r.Status
	}
	if r.Status.Code() == fwk.Unschedulable {
		if pods := s.findConflictSet(ctx, r); len(pods) > 0 {
			constraints.Covers = append(constraints.Covers, Cover{Pods: pods, Count: 1, Message: r.Status.Message()})
			return nil
		}
		if !isFullySupported(plugin) && !slices.Contains(s.infeasibleFilters, plugin) {
			s.infeasibleFilters = append(s.infeasibleFilters, plugin)
		}
		return r.Status
	}
	// Either the node is unsuitable, or a victim is a pod that the preemptor needs.
	if status := s.checkUnresolvable(ctx, r.Node, plugin); status != nil {
		s.unresolvableFilters = append(s.unresolvableFilters, plugin)
		return status
	}
	if pods := s.findRetentionSet(ctx, r); len(pods) > 0 {
		constraints.Retentions = append(constraints.Retentions, pods)
		return nil
	}
	return r.Status
}

// findRetentionSet returns the victims of which any one, if restored, ends the rejection.
func (s *Set) findRetentionSet(ctx context.Context, r Rejection) (pods []*nodeindex.Pod) {
	dryRun := s.Runner.Start(ctx, r.Node, r.Terminating, r.Victims)
	for _, victim := range r.Victims {
		dryRun.Restore(ctx, victim.AsSlice())
		if dryRun.RunFilter(ctx, r.Status.Plugin()).Code() != r.Status.Code() {
			pods = append(pods, victim)
			dryRun.Remove(ctx, victim.AsSlice())
		}
	}
	return pods
}

// findConflictSet removes, by bisection, as many more pods as it can while the
// filter still rejects the node. It returns the rest, of which every plan evicts one.
func (s *Set) findConflictSet(ctx context.Context, r Rejection) (conflictSet []*nodeindex.Pod) {
	dryRun := s.Runner.Start(ctx, r.Node, r.Terminating, r.Victims)
	var bisect func(pods []*nodeindex.Pod)
	bisect = func(pods []*nodeindex.Pod) {
		dryRun.Remove(ctx, pods)
		if dryRun.RunFilter(ctx, r.Status.Plugin()).Code() == fwk.Unschedulable {
			return
		}
		dryRun.Restore(ctx, pods)
		if len(pods) <= 1 {
			conflictSet = append(conflictSet, pods...)
			return
		}
		bisect(pods[:len(pods)/2])
		bisect(pods[len(pods)/2:])
	}
	bisect(slices.DeleteFunc(r.Removable, func(p *nodeindex.Pod) bool { return slices.Contains(r.Victims, p) }))
	return conflictSet
}

// CheckUnresolvableFilters returns the rejection of n by a plugin in unresolvableFilters,
// or nil. In the cycle's statuses, the rejection of an earlier filter hides it.
func (s *Set) CheckUnresolvableFilters(ctx context.Context, n *nodeindex.Node) *fwk.Status {
	for _, plugin := range s.unresolvableFilters {
		if status := s.checkUnresolvable(ctx, n, plugin); status != nil {
			return status
		}
	}
	return nil
}

func (s *Set) checkUnresolvable(ctx context.Context, n *nodeindex.Node, plugin string) *fwk.Status {
	r := s.Runner
	status := r.CheckStatus(r.Profile.RunFilterPlugins(ctx, r.Filters.Isolate(r.State, plugin), r.Pod, n.Info))
	if status.IsSuccess() || status.Code() == fwk.Unschedulable {
		return nil
	}
	return status
}

// HasInfeasibleFilters reports whether CheckInfeasibleFilters has a filter to run.
func (s *Set) HasInfeasibleFilters() bool { return len(s.infeasibleFilters) > 0 }

// CheckInfeasibleFilters returns the rejection of n without the removed pods by a plugin in infeasibleFilters, or nil.
func (s *Set) CheckInfeasibleFilters(ctx context.Context, n *nodeindex.Node, removed ...[]*nodeindex.Pod) *fwk.Status {
	dryRun := s.Runner.Start(ctx, n, removed...)
	for _, plugin := range s.infeasibleFilters {
		if status := dryRun.RunFilter(ctx, plugin); status.Code() == fwk.Unschedulable {
			return status
		}
	}
	return nil
}
