package planner

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/dryrun"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// Whether a victim's replacement can be scheduled is an estimate that only breaks
// ties, so it gets few steps. One step is about the work of matching one pod.
const (
	maxSimulationSteps = 4000
	stepsPerPreFilter  = 150
	stepsPerFilter     = 30
	// smallClusterSize is how many nodes any decision can afford to summarize.
	smallClusterSize = 100
)

// replacementSimulator schedules the replacements of a candidate's victims on other nodes.
type replacementSimulator struct {
	in      *input
	runner  *dryrun.Runner
	targets targetNodes

	// The replacements of the current candidate that have a node, and those nodes with them added.
	placements []placement
	modified   map[*nodeindex.Node]fwk.NodeInfo
}

type placement struct {
	pod  fwk.PodInfo
	node fwk.NodeInfo
}

// updateStrandedCount adds the victims whose replacements are unschedulable to c's strandedCount.
// It reports whether other victims on c's node may now have a lower one.
func (s *replacementSimulator) updateStrandedCount(ctx context.Context, c *candidate, candidates []*candidate) (mayImprove bool) {
	view := &s.in.view
	// A decision among a few nodes of many must not pay for summarizing all.
	affordable := view.IsTableLoaded() || len(view.Infos) <= smallClusterSize
	isReplaceable := func(p *nodeindex.Pod) bool { return view.LoadAttributes(p).Movable }
	if !affordable || !slices.ContainsFunc(c.victims, isReplaceable) || !mayHaveTie(c, candidates) {
		return false
	}
	if s.targets.table == nil {
		s.targets.load(s.in, candidates)
	}
	if len(s.targets.rows) == 0 {
		return false
	}
	s.placements, s.modified, c.tieBreakKey.strandedCount = nil, nil, 0
	marked := false
	for _, victim := range c.victims {
		isStranded := view.IsStranded(victim)
		if !isStranded && isReplaceable(victim) {
			placed, contended := s.placeReplacement(ctx, c, victim)
			isStranded = !placed
			if !placed && !contended {
				view.LoadAttributes(victim).UnschedulableEpoch, marked = view.Epoch, true
			}
		}
		if isStranded {
			c.tieBreakKey.strandedCount++
		}
	}
	return marked && s.targets.remainingSteps > 0 && s.findReplaceableAlternative(c)
}

// mayHaveTie reports whether other victims might have the same cost as c's.
func mayHaveTie(c *candidate, candidates []*candidate) bool {
	if len(candidates) > 1 && candidates[1].cost == c.cost {
		return true
	}
	for row := range c.node.Pods {
		if p := &c.node.Pods[row]; int64(p.Priority) <= c.cost.Priority && !slices.Contains(c.victims, p) {
			return true
		}
	}
	return c.evictsOnOtherNodes()
}

func (c *candidate) evictsOnOtherNodes() bool {
	return slices.ContainsFunc(c.victims, func(p *nodeindex.Pod) bool { return p.Node != c.node })
}

// findReplaceableAlternative reports whether a plan of c's cost may have another victim,
// for which some node has capacity. On a full cluster it avoids running the solver again.
func (s *replacementSimulator) findReplaceableAlternative(c *candidate) bool {
	if len(c.terminating) > 0 || c.evictsOnOtherNodes() {
		return true
	}
	n, end := c.node, countPotentialVictims(s.in, c.node, c.cost)
	// A victim must free the part of the demand that the largest others do not.
	minSizes := make([]int64, n.Dims)
	for _, request := range s.in.requests {
		if dim := n.FindDim(request.ID); dim >= 0 {
			var largest int64
			for row := range end {
				largest = max(largest, n.Size(row, dim))
			}
			minSizes[dim] = request.Amount - n.Free[dim] - min(c.cost.Disruption/policy.TerminatingCost-1, int64(end))*largest
		}
	}
rows:
	for row := range end {
		for dim, size := range minSizes {
			if n.Size(row, dim) < size {
				continue rows
			}
		}
		if p := &n.Pods[row]; !p.IsTerminating() && !s.in.view.IsStranded(p) && s.in.view.GetCost(p) <= c.cost.Disruption && !slices.Contains(c.victims, p) {
			for range s.targets.scan(p) {
				return true
			}
		}
	}
	return false
}

// placeReplacement finds a node for one victim's replacement: by resources alone, at the
// step limit. contended reports that a node with an earlier replacement rejected it.
func (s *replacementSimulator) placeReplacement(ctx context.Context, c *candidate, victim *nodeindex.Pod) (placed, contended bool) {
	var dryRun *dryrun.DryRun
	var preFilterResult *fwk.PreFilterResult
	for n := range s.targets.scan(victim) {
		if n == c.node || n == victim.Node {
			continue
		}
		if dryRun == nil {
			s.targets.remainingSteps -= estimatePreFilterSteps(&s.in.view, victim)
			if s.targets.remainingSteps <= 0 {
				return true, contended
			}
			dryRun, preFilterResult = s.runPreFilter(ctx, c, victim.Object)
			if dryRun == nil {
				return false, contended
			}
		}
		if !preFilterResult.AllNodes() && !preFilterResult.NodeNames.Has(n.Name) {
			continue
		}
		s.targets.remainingSteps -= stepsPerFilter
		if s.targets.remainingSteps <= 0 {
			return true, contended
		}
		info, isModified := s.modified[n]
		if !isModified {
			info = n.Info
		}
		if s.in.profile.RunFilterPluginsWithNominatedPods(ctx, dryRun.State, dryRun.Pod, info).IsSuccess() {
			if s.modified == nil {
				s.modified = map[*nodeindex.Node]fwk.NodeInfo{}
			}
			s.modified[n] = info.Snapshot()
			s.modified[n].AddPodInfo(victim.Info)
			s.placements = append(s.placements, placement{victim.Info, n.Info})
			return true, contended
		}
		contended = contended || isModified
	}
	return false, contended
}

// estimatePreFilterSteps accounts for the pods whose PreFilter reads the whole cluster.
func estimatePreFilterSteps(view *nodeindex.View, p *nodeindex.Pod) int {
	withAntiAffinity, _ := view.Snapshot.HavePodsWithRequiredAntiAffinityList()
	steps := stepsPerPreFilter + 3*len(withAntiAffinity)
	if len(p.Info.GetRequiredAffinityTerms())+len(p.Info.GetRequiredAntiAffinityTerms())+len(p.Object.Spec.TopologySpreadConstraints) > 0 {
		steps += len(view.Infos) * len(p.Node.Pods)
	}
	return steps
}

// runPreFilter returns the dry run of victim's replacement after c is executed, or nil if PreFilter rejects it.
func (s *replacementSimulator) runPreFilter(ctx context.Context, c *candidate, victim *v1.Pod) (*dryrun.DryRun, *fwk.PreFilterResult) {
	replacement := &v1.Pod{ObjectMeta: victim.ObjectMeta, Spec: victim.Spec}
	replacement.Spec.NodeName, replacement.DeletionTimestamp = "", nil
	replacement.Status.ResourceClaimStatuses = victim.Status.ResourceClaimStatuses
	dryRun := s.runner.StartWithState(replacement, upstream.NewCycleState())
	result, status, _ := s.in.profile.RunPreFilterPlugins(ctx, dryRun.State, replacement)
	if !status.IsSuccess() {
		return nil, nil
	}
	preemptor, err := upstream.NewPodInfo(s.in.pod)
	s.runner.RecordError(err)
	dryRun.Remove(ctx, c.terminating, c.victims)
	for _, added := range append(s.placements, placement{preemptor, c.node.Info}) {
		dryRun.AddToState(ctx, added.pod, added.node)
	}
	return dryRun, result
}
