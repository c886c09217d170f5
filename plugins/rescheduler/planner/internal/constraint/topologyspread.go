package constraint

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/dryrun"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// TopologySpreadPlugin is the name of the filter.
const TopologySpreadPlugin = podtopologyspread.Name

// maxExtraPods is how many more pods than its Count a Cover lists, so that the solver can avoid a PDB or a gang.
const maxExtraPods = 32

var topologySpread = filter{
	name:         TopologySpreadPlugin,
	newGenerator: newSpreadGenerator,
	ignoresPod:   func(_, other *v1.Pod) bool { return other.DeletionTimestamp != nil },
}

// spreadConstraint is one DoNotSchedule constraint of the preemptor. How many
// pods must be removed from a domain is measured by running the filter.
type spreadConstraint struct {
	set   *Set
	query nodeindex.DomainQuery
	// dryRun's filter evaluates this constraint and no other.
	dryRun   *dryrun.DryRun
	byDomain map[string]Cover
}

func newSpreadGenerator(ctx context.Context, s *Set) (generator, error) {
	var indexes []int
	for i, c := range s.Runner.Pod.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable == v1.DoNotSchedule {
			indexes = append(indexes, i)
		}
	}
	var constraints []*spreadConstraint
	for _, i := range indexes {
		c, err := newSpreadConstraint(ctx, s, i, len(indexes) > 1)
		if err != nil {
			return nil, fmt.Errorf("evaluating topologySpreadConstraints[%d]: %w", i, err)
		}
		constraints = append(constraints, c)
	}
	return func(ctx context.Context, n *nodeindex.Node) (covers []Cover) {
		for _, c := range constraints {
			if cover := c.generateCover(ctx, n); cover.Count > 0 {
				covers = append(covers, cover)
			}
		}
		return covers
	}, nil
}

func newSpreadConstraint(ctx context.Context, s *Set, index int, hasOthers bool) (*spreadConstraint, error) {
	pod, state := s.Runner.Pod, s.Runner.State.Clone()
	spec := pod.Spec.TopologySpreadConstraints[index]
	selector, err := metav1.LabelSelectorAsSelector(spec.LabelSelector)
	if err != nil {
		return nil, err
	}
	if hasOthers {
		// The other constraints stay, since their keys decide which nodes count.
		pod, state = pod.DeepCopy(), upstream.NewCycleState()
		for i := range pod.Spec.TopologySpreadConstraints {
			if i != index {
				pod.Spec.TopologySpreadConstraints[i].MaxSkew = math.MaxInt32
			}
		}
		if affinity := pod.Spec.Affinity; affinity != nil {
			affinity.PodAffinity, affinity.PodAntiAffinity = nil, nil
		}
		if _, status, _ := s.Runner.Profile.RunPreFilterPlugins(ctx, state, pod); !status.IsSuccess() {
			return nil, status.AsError()
		}
		withNominated, err := s.Spread.CountNominatedPods(ctx, state, pod)
		if err != nil {
			return nil, err
		}
		state = cmp.Or(withNominated, state)
	}
	matches := func(p *nodeindex.Pod) bool {
		return !p.IsTerminating() && p.Object.Namespace == pod.Namespace && selector.Matches(labels.Set(p.Object.Labels))
	}
	return &spreadConstraint{
		set:      s,
		query:    nodeindex.DomainQuery{TopologyKey: spec.TopologyKey, Bits: nodeindex.HashSelector(selector), Matches: matches},
		dryRun:   s.Runner.StartWithState(pod, s.Runner.Filters.Isolate(state, TopologySpreadPlugin)),
		byDomain: map[string]Cover{},
	}, nil
}

// isViolated reports whether the constraint rejects n in the current state of the dry run.
func (c *spreadConstraint) isViolated(ctx context.Context, n *nodeindex.Node) bool {
	r := c.set.Runner
	return r.CheckStatus(r.Profile.RunFilterPlugins(ctx, c.dryRun.State, c.dryRun.Pod, n.Info)).Code() == fwk.Unschedulable
}

func (c *spreadConstraint) generateCover(ctx context.Context, n *nodeindex.Node) Cover {
	domain, pods := c.query.FindInDomain(c.set.View, n)
	if len(pods) == 0 {
		return Cover{}
	}
	cover, cached := c.byDomain[domain]
	if !cached {
		// The status of a node that lacks another constraint's key does not apply to its domain.
		if !c.isViolated(ctx, n) {
			return Cover{}
		}
		cover = c.measureExcess(ctx, n, c.rankVictims(pods))
		c.byDomain[domain] = cover
	}
	if cover.Count > 0 && c.query.TopologyKey != v1.LabelHostname {
		// The node's own pods also free resources, so they are always listed.
		local := slices.DeleteFunc(c.query.AppendMatches(nil, n), func(p *nodeindex.Pod) bool { return slices.Contains(cover.Pods, p) })
		cover.Pods = append(local, cover.Pods...)
	}
	return cover
}

// measureExcess removes pods in order until the filter passes. At that boundary
// a single pod changes the result, which shows the pods that the constraint counts.
func (c *spreadConstraint) measureExcess(ctx context.Context, n *nodeindex.Node, pods []*nodeindex.Pod) Cover {
	cover := Cover{Message: podtopologyspread.ErrReasonConstraintsNotMatch}
	removed := 0
	for ; c.isViolated(ctx, n); removed++ {
		if removed == len(pods) {
			c.dryRun.Restore(ctx, pods)
			return Cover{Count: 1, Message: cover.Message}
		}
		c.dryRun.Remove(ctx, pods[removed].AsSlice())
	}
	for _, p := range pods[:removed] {
		c.dryRun.Restore(ctx, p.AsSlice())
		if c.isViolated(ctx, n) {
			c.dryRun.Remove(ctx, p.AsSlice())
			cover.Pods = append(cover.Pods, p)
		}
	}
	cover.Count = len(cover.Pods)
	if cover.Count == 0 {
		return cover
	}
	c.dryRun.Restore(ctx, cover.Pods[:1])
	for _, p := range pods[removed:] {
		if len(cover.Pods) == cover.Count+maxExtraPods && p.Node != n {
			c.set.Truncated = c.set.Truncated || slices.ContainsFunc(cover.Pods[:cover.Count], c.hasCoupledCost)
			break
		}
		c.dryRun.Remove(ctx, p.AsSlice())
		if !c.isViolated(ctx, n) {
			cover.Pods = append(cover.Pods, p)
		}
		c.dryRun.Restore(ctx, p.AsSlice())
	}
	c.dryRun.Restore(ctx, cover.Pods[1:cover.Count])
	return cover
}

// hasCoupledCost reports whether the cost of evicting p depends on the other victims.
func (c *spreadConstraint) hasCoupledCost(p *nodeindex.Pod) bool {
	return len(c.set.View.MatchingPDBs(p)) > 0 || c.set.View.FindGang(p) != nil
}

// rankVictims returns the terminating pods, the potential victims and the pods that a
// victim rule excludes, each by ascending cost. It records when those exclusions end.
func (c *spreadConstraint) rankVictims(pods []*nodeindex.Pod) []*nodeindex.Pod {
	var terminating, eligible, excluded []*nodeindex.Pod
	for _, p := range pods {
		result, retryAt := c.set.Victims.CheckVictim(p)
		c.set.Diagnosis.RecordRetryTime(retryAt)
		switch {
		case result == Terminating:
			terminating = append(terminating, p)
		case result == reason.None:
			eligible = append(eligible, p)
		case result.Describe().ExcludesVictims:
			excluded = append(excluded, p)
		}
	}
	for _, class := range [][]*nodeindex.Pod{terminating, eligible, excluded} {
		slices.SortFunc(class, func(x, y *nodeindex.Pod) int {
			if x.Priority != y.Priority {
				return cmp.Compare(x.Priority, y.Priority)
			}
			view := c.set.View
			a, b := view.LoadAttributes(x), view.LoadAttributes(y)
			if order := cmp.Or(cmp.Compare(view.GetCost(x), view.GetCost(y)), cmp.Compare(b.StartTime, a.StartTime)); order != 0 {
				return order
			}
			return nodeindex.CompareNames(x, y)
		})
	}
	return slices.Concat(terminating, eligible, excluded)
}
