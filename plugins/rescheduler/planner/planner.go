package planner

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/constraint"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/solver"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// Planner decides for one profile. Like the snapshot that it reads, it
// belongs to the scheduling goroutine.
type Planner struct {
	cluster  *Cluster
	index    *nodeindex.Index
	profile  upstream.Profile
	args     *config.ReschedulerArgs
	spread   *nomination.TopologySpread
	groups   *upstream.GroupReader
	filters  *upstream.FilterIsolator
	requests *upstream.RequestReader
	buffers  buffers
}

// buffers is memory that decisions reuse.
type buffers struct {
	queue      nodeQueue
	targetRows []int32
	problem    nodeProblem
	solver     solver.Solver
	relaxation relaxation
}

// Request is a pod that fits nowhere, as PostFilter receives it.
type Request struct {
	Pod      *v1.Pod
	State    fwk.CycleState
	Statuses fwk.NodeToStatusReader
	// ExcludedVictims must not be chosen, because evicting them keeps failing.
	ExcludedVictims sets.Set[types.UID]
	// PreferWaiting makes even a system-critical pod wait for terminating pods.
	PreferWaiting bool
	// IgnoreTopologySpread omits the pod's constraints. Only ValidateNomination may be given it.
	IgnoreTopologySpread bool
	// AssumeRemoved selects pods that count as deleted. Only ValidateNomination may be given it. It may be nil.
	AssumeRemoved func(*v1.Pod) bool
	// Alternatives is how many further plans to find.
	Alternatives int
	// ListAllSpared extends Plan.Spared to the priorities above those of the victims.
	ListAllSpared bool
}

// New returns the planner of the profile behind handle. args comes from config.Complete.
// The informers must not have been started yet.
func New(cluster *Cluster, handle fwk.Handle, args *config.ReschedulerArgs) (*Planner, error) {
	profile, err := upstream.AsProfile(handle)
	if err != nil {
		return nil, err
	}
	index, err := cluster.getIndex(handle, args)
	if err != nil {
		return nil, err
	}
	filters := upstream.NewFilterIsolator(profile)
	return &Planner{
		cluster:  cluster,
		index:    index,
		profile:  profile,
		args:     args,
		spread:   nomination.NewTopologySpread(cluster.Nominations, profile),
		groups:   upstream.NewGroupReader(handle),
		filters:  filters,
		requests: upstream.NewRequestReader(filters),
	}, nil
}

// Plan finds the plan of lowest cost, over all nodes, that the profile's filters and extenders accept.
func (p *Planner) Plan(ctx context.Context, request Request) (*Decision, error) {
	s, err := p.newSearch(ctx, request)
	if err != nil {
		return nil, err
	}
	decision, err := s.decide(ctx)
	if err != nil || decision.Plan == nil || !policy.IsSystemCritical(s.in.priority) || request.PreferWaiting {
		return decision, err
	}
	return p.limitWait(ctx, request, decision)
}

// ValidateNomination returns the plan by which the pod gets a node with no
// further eviction, or nil if it cannot.
func (p *Planner) ValidateNomination(ctx context.Context, request Request, nodeName string) (*Plan, error) {
	info, missing := p.profile.SnapshotSharedLister().NodeInfos().Get(nodeName)
	if missing != nil || request.Statuses.Get(nodeName).Code() != fwk.Unschedulable {
		return nil, nil //nolint:nilerr // A deleted node has no plan.
	}
	if request.IgnoreTopologySpread {
		request.State = upstream.SkipFilter(request.State, constraint.TopologySpreadPlugin)
	}
	s, err := p.newSearch(ctx, request)
	if err != nil {
		return nil, err
	}
	s.victims.ignoreHorizon = true
	if result, _ := policy.CheckNode(klog.FromContext(ctx), request.Pod, info.Node(), p.args); result != reason.None {
		return nil, nil
	}
	c := s.nodes.selectVictims(ctx, s.in.view.LoadNode(info), solver.ZeroCost, solver.InfiniteCost)
	if err := s.runner.Err(); c == nil || err != nil {
		return nil, err
	}
	return s.newPlan(c), nil
}

// DescribePlan returns the Plan of victims that were chosen elsewhere, such as
// by DefaultPreemption. It applies no victim rule.
func (p *Planner) DescribePlan(node string, victims []*v1.Pod) *Plan {
	view, _ := p.newView() // listing a snapshot cannot fail
	problem := &p.buffers.problem
	problem.reset(nil, solver.InfiniteCost)
	var items []int
	for _, victim := range victims {
		if pod := view.FindPod(victim); pod != nil {
			items = append(items, len(problem.groups))
			problem.addItem(&view, pod.AsSlice(), true)
		}
	}
	plan := &Plan{Node: node}
	plan.Cost, _ = problem.numeric.ComputeCost(items)
	plan.setVictims(&view, slices.Concat(problem.groups...))
	return plan
}

// PruneVictims forgets the assumed victims that are deleted. Plan and ValidateNomination do so too.
func (p *Planner) PruneVictims() {
	if view, err := p.newView(); err == nil {
		p.cluster.Victims.prune(&view)
	}
}

func (p *Planner) newView() (nodeindex.View, error) {
	return p.index.NewView(p.profile.SnapshotSharedLister().NodeInfos(), p.groups, p.cluster.clock.Now())
}
