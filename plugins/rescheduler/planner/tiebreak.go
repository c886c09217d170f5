package planner

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/constraint"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
)

// Plans of equal cost are sampled: optimizing the tieBreakKey would visit
// hundreds of nodes for no lower cost.
const (
	maxTies    = 8
	sampleSize = 12
	// extendedSampleSize applies while the incumbent leaves a workload without
	// a Ready replica or misses the preemptor's preferred node affinity.
	extendedSampleSize = 512
)

// computePenalty is a victim's part of strandedCount and deletionCost, as one number for the solver.
func computePenalty(view *nodeindex.View, victim *nodeindex.Pod) int64 {
	penalty := int64(view.LoadAttributes(victim).DeletionCost)
	if view.IsStranded(victim) {
		penalty += 1 << 44
	}
	return penalty
}

// tieBreakKey orders plans of equal cost.
type tieBreakKey struct {
	// outageCount counts the controllers that lose their last Ready pod, and strandedCount the victims with nowhere else to run.
	outageCount, strandedCount int
	deletionCost               int64
	affinityScore              int64
	nominatedCount             int
	earliestStart              int64
	node                       string
}

// compare also returns the deciding criterion, worded for the worse plan.
func (k *tieBreakKey) compare(other *tieBreakKey) (int, string) {
	switch {
	case k.outageCount != other.outageCount:
		return k.outageCount - other.outageCount, "more workloads left with no Ready replica"
	case k.strandedCount != other.strandedCount:
		return k.strandedCount - other.strandedCount, "more victims with nowhere else to run"
	case k.deletionCost != other.deletionCost:
		return cmp.Compare(k.deletionCost, other.deletionCost), "a higher pod-deletion-cost"
	case k.affinityScore != other.affinityScore:
		return cmp.Compare(other.affinityScore, k.affinityScore), "the pod's preferred node affinity"
	case k.nominatedCount != other.nominatedCount:
		return k.nominatedCount - other.nominatedCount, "more pods nominated to the node"
	case k.earliestStart != other.earliestStart:
		return cmp.Compare(other.earliestStart, k.earliestStart), "older victims"
	}
	return strings.Compare(k.node, other.node), "the node's name"
}

func compareCandidates(a, b *candidate) int {
	if order := a.cost.Compare(b.cost); order != 0 {
		return order
	}
	order, _ := a.tieBreakKey.compare(&b.tieBreakKey)
	return order
}

// tieBreaker samples and orders the candidates of equal cost.
type tieBreaker struct {
	in               *input
	nodes            *nodeSearch
	preferredTerms   *nodeaffinity.PreferredSchedulingTerms
	maxAffinityScore int64
}

func newTieBreaker(in *input, nodes *nodeSearch) tieBreaker {
	t := tieBreaker{in: in, nodes: nodes}
	affinity := in.pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil {
		return t
	}
	preferred := affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	// Invalid terms are ignored; the NodeAffinity plugin reports them.
	if terms, err := nodeaffinity.NewPreferredSchedulingTerms(preferred); err == nil && len(preferred) > 0 {
		t.preferredTerms = terms
		for _, term := range preferred {
			t.maxAffinityScore += int64(term.Weight)
		}
	}
	return t
}

func (t *tieBreaker) scoreAffinity(n *nodeindex.Node) int64 {
	if t.preferredTerms == nil {
		return 0
	}
	return t.preferredTerms.Score(n.Info.Node())
}

func (t *tieBreaker) computeKey(c *candidate) tieBreakKey {
	key := tieBreakKey{affinityScore: t.scoreAffinity(c.node), nominatedCount: c.tieBreakKey.nominatedCount, earliestStart: math.MaxInt64, node: c.node.Name}
	view, readyVictimCounts := &t.in.view, map[types.UID]int{}
	for _, victim := range c.victims {
		a := view.LoadAttributes(victim)
		key.deletionCost, key.earliestStart = key.deletionCost+int64(a.DeletionCost), min(key.earliestStart, a.StartTime)
		readyVictimCounts[a.ReadyController]++
		if readyVictimCounts[a.ReadyController] == view.CountReadyReplicas(victim) {
			key.outageCount++
		}
		if view.IsStranded(victim) {
			key.strandedCount++
		}
	}
	return key
}

// isSampleComplete reports whether to skip all further nodes that can at best tie.
func (t *tieBreaker) isSampleComplete(best *topK) bool {
	if best.sampled < sampleSize && len(best.candidates) < best.k+maxTies {
		return false
	}
	incumbent := &slices.MinFunc(best.candidates, compareCandidates).tieBreakKey
	return best.sampled >= extendedSampleSize || incumbent.outageCount == 0 && incumbent.affinityScore == t.maxAffinityScore
}

// addToSample counts a node that can at best tie, and reports whether to search it.
func (t *tieBreaker) addToSample(best *topK, n *nodeindex.Node) bool {
	if t.isSampleComplete(best) {
		return false
	}
	best.sampled++
	return best.sampled <= sampleSize || t.canImproveKey(best, n)
}

// canImproveKey reports whether a tie on n is worth finding beyond sampleSize and maxTies.
func (t *tieBreaker) canImproveKey(best *topK, n *nodeindex.Node) bool {
	if best.sampled >= extendedSampleSize || len(best.candidates) >= best.k+extendedSampleSize/4 {
		return false
	}
	incumbent := &slices.MinFunc(best.candidates, compareCandidates).tieBreakKey
	return incumbent.outageCount > 0 || t.scoreAffinity(n) > incumbent.affinityScore
}

// computeLimit returns the highest useful cost on n, which excludes ties once there are enough.
func (t *tieBreaker) computeLimit(best *topK, n *nodeindex.Node) Cost {
	limit := best.limit
	if len(best.candidates) >= best.k+maxTies && !t.canImproveKey(best, n) {
		limit.Weight--
	}
	return limit
}

// sortAndVerify returns the verified candidates in order, one for each node. A rank is
// provisional until the candidate is simulated and verified, so that is done for the
// first candidate until one stays first.
func (t *tieBreaker) sortAndVerify(ctx context.Context, candidates []*candidate) []*candidate {
	simulator := replacementSimulator{in: t.in, runner: t.nodes.runner, targets: targetNodes{remainingSteps: maxSimulationSteps}}
	for {
		slices.SortFunc(candidates, compareCandidates)
		switch first := candidates[0]; {
		case !first.simulated:
			first.simulated = true
			mayImprove := simulator.updateStrandedCount(ctx, first, candidates)
			if mayImprove {
				candidates = t.appendAlternative(ctx, candidates, &simulator.targets)
			}
		case !first.verified:
			t.nodes.verify(ctx, first)
			if !first.verified {
				candidates = candidates[1:]
			}
		default:
			seen := map[*nodeindex.Node]bool{}
			return slices.DeleteFunc(candidates, func(c *candidate) bool {
				drop := !c.verified || seen[c.node]
				seen[c.node] = seen[c.node] || c.verified
				return drop
			})
		}
	}
}

// appendAlternative solves the first candidate's node again with the current
// penalties, and appends the result if it has the same cost and fewer stranded victims.
func (t *tieBreaker) appendAlternative(ctx context.Context, candidates []*candidate, targets *targetNodes) []*candidate {
	first := candidates[0]
	problem := t.nodes.buildProblem(ctx, first.node, first.cost, constraint.NodeConstraints{})
	if problem == nil {
		return candidates
	}
	targets.remainingSteps -= stepsPerFilter + 4*len(problem.groups)
	if c, _ := t.nodes.solve(problem); c != nil && c.cost == first.cost {
		c.degraded, c.tieBreakKey = first.degraded, t.computeKey(c)
		if c.tieBreakKey.strandedCount < first.tieBreakKey.strandedCount {
			return append(candidates, c)
		}
	}
	return candidates
}
