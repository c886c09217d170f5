package nomination

import (
	"context"
	"errors"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// MessageTopologySpread is why the Filter rejects a node for a nominated pod's topology spread.
const MessageTopologySpread = "node(s) would violate the topology spread constraints of a nominated pod of higher priority"

// TopologySpread shows nominated pods to the profile's own PodTopologySpread.
type TopologySpread struct {
	store   *Store
	profile upstream.Profile
	// getPlugin returns nil if the profile does not filter by topology spread.
	getPlugin func() *podtopologyspread.PodTopologySpread
}

// NewTopologySpread may be called while the profile is being built.
func NewTopologySpread(store *Store, profile upstream.Profile) *TopologySpread {
	return &TopologySpread{store: store, profile: profile, getPlugin: sync.OnceValue(func() *podtopologyspread.PodTopologySpread {
		// No other method of a profile returns its plugin instances.
		for _, extension := range profile.EnqueueExtensions() {
			if plugin, ok := extension.(*podtopologyspread.PodTopologySpread); ok && upstream.HasFilter(profile, plugin.Name()) {
				return plugin
			}
		}
		return nil
	})}
}

// CountNominatedPods returns a copy of state in which pod's topology spread also counts
// the nominated pods that pod must yield to, on all nodes. It returns nil if there are none.
func (t *TopologySpread) CountNominatedPods(ctx context.Context, state fwk.CycleState, pod *v1.Pod) (fwk.CycleState, error) {
	if state.GetSkipFilterPlugins().Has(podtopologyspread.Name) || t.getPlugin() == nil {
		return nil, nil
	}
	nominated := t.listCountedPods(pod)
	if len(nominated) == 0 {
		return nil, nil
	}
	state = state.Clone()
	return state, t.runPreFilter(ctx, state, pod, nominated)
}

// listCountedPods returns, by node, the nominated pods that pod's constraints may count.
func (t *TopologySpread) listCountedPods(pod *v1.Pod) map[string][]fwk.PodInfo {
	// The selectors of the profile's default constraints are not known here.
	usesDefaults, selects := len(pod.Spec.TopologySpreadConstraints) == 0, newSpreadSelector(pod)
	uids, nodes := sets.New[types.UID](), sets.New[string]()
	for _, n := range t.store.listPreceding(pod, func(n nomination) bool {
		return n.info.GetPod().Namespace == pod.Namespace && (usesDefaults || selects(n.info.GetPod()))
	}) {
		uids.Insert(n.info.GetPod().UID)
		nodes.Insert(n.node)
	}
	byNode, foreign := map[string][]fwk.PodInfo{}, t.store.ListForeign(t.profile, pod)
	for node := range nodes {
		// Unlike the Store, the framework drops a pod as soon as the snapshot has it.
		for _, info := range slices.Concat(t.profile.NominatedPodsForNode(node), foreign[node]) {
			if uids.Has(info.GetPod().UID) {
				byNode[node] = append(byNode[node], info)
			}
		}
	}
	return byNode
}

// runPreFilter counts from scratch. The AddPod hook tracks only the two smallest
// domains, and overestimates the minimum once both have grown.
func (t *TopologySpread) runPreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nominated map[string][]fwk.PodInfo) error {
	nodes, err := t.profile.SnapshotSharedLister().NodeInfos().List()
	if err != nil {
		return err
	}
	nodes = slices.Clone(nodes)
	for i, node := range nodes {
		if pods := nominated[node.Node().Name]; len(pods) > 0 {
			nodes[i] = podsOverride{node, slices.Concat(node.GetPods(), pods)}
		}
	}
	_, status := t.getPlugin().PreFilter(ctx, state, pod, nodes)
	return status.AsError()
}

// spreadTarget is a nominated pod whose constraints select the pod that is being filtered.
type spreadTarget struct {
	pod   *v1.Pod
	node  fwk.NodeInfo
	state fwk.CycleState
}

// isEquivalent reports whether two targets are replicas in the same topology domains.
func (t spreadTarget) isEquivalent(other spreadTarget) bool {
	constraints := t.pod.Spec.TopologySpreadConstraints
	owner := policy.NewPodPreemptor(t.pod).Owner
	return owner != "" && owner == policy.NewPodPreemptor(other.pod).Owner &&
		!slices.ContainsFunc(constraints, func(c v1.TopologySpreadConstraint) bool {
			return isHardConstraint(c) && !isSameDomain(c, t.node, other.node)
		})
}

// prepare guards only nominated pods of higher priority. A replica that takes free
// capacity costs its nominated sibling an eviction that it would otherwise make itself.
func (t *TopologySpread) prepare(ctx context.Context, pod *v1.Pod) (nodeCheck, error) {
	priority := corev1helpers.PodPriority(pod)
	nominations := t.store.listPreceding(pod, func(n nomination) bool {
		other := n.info.GetPod()
		return n.priority > priority && other.Namespace == pod.Namespace && len(other.Spec.TopologySpreadConstraints) > 0 && newSpreadSelector(other)(pod)
	})
	if len(nominations) == 0 || t.getPlugin() == nil {
		return nil, nil
	}
	var targets []spreadTarget
	for _, n := range nominations {
		node, err := t.profile.SnapshotSharedLister().NodeInfos().Get(n.node)
		if err != nil {
			continue // The node was deleted.
		}
		target := spreadTarget{pod: n.info.GetPod(), node: node, state: framework.NewCycleState()}
		// Each target costs a pass over all pods.
		if slices.ContainsFunc(targets, target.isEquivalent) {
			continue
		}
		if err := t.runPreFilter(ctx, target.state, target.pod, t.listCountedPods(target.pod)); err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	info := &framework.PodInfo{Pod: pod}
	var mu sync.Mutex
	return func(ctx context.Context, _ fwk.CycleState, node fwk.NodeInfo) *fwk.Status {
		mu.Lock()
		defer mu.Unlock()
		for _, target := range targets {
			if status := t.checkTarget(ctx, target, info, node); status != nil {
				return status
			}
		}
		return nil
	}, nil
}

// checkTarget filters the target's node as if pod ran on node. It restores target.state.
func (t *TopologySpread) checkTarget(ctx context.Context, target spreadTarget, pod fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	sharesDomain := func(c v1.TopologySpreadConstraint) bool {
		return isHardConstraint(c) && isSameDomain(c, node, target.node)
	}
	if !slices.ContainsFunc(target.pod.Spec.TopologySpreadConstraints, sharesDomain) {
		return nil
	}
	plugin := t.getPlugin()
	added := plugin.AddPod(ctx, target.state, target.pod, pod, node)
	status := plugin.Filter(ctx, target.state, target.pod, target.node)
	removed := plugin.RemovePod(ctx, target.state, target.pod, pod, node)
	if err := errors.Join(added.AsError(), removed.AsError()); err != nil {
		return fwk.AsStatus(err)
	}
	return toRejection(status, MessageTopologySpread)
}

// newSpreadSelector returns whether a label selector of pod's hard constraints matches
// another pod. It only saves calls to the plugin, so it may match too many.
func newSpreadSelector(pod *v1.Pod) func(*v1.Pod) bool {
	var selectors []labels.Selector
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if selector, err := metav1.LabelSelectorAsSelector(constraint.LabelSelector); err == nil && isHardConstraint(constraint) {
			selectors = append(selectors, selector)
		}
	}
	return func(other *v1.Pod) bool {
		return slices.ContainsFunc(selectors, func(selector labels.Selector) bool { return selector.Matches(labels.Set(other.Labels)) })
	}
}

func isSameDomain(constraint v1.TopologySpreadConstraint, a, b fwk.NodeInfo) bool {
	return a.Node().Labels[constraint.TopologyKey] == b.Node().Labels[constraint.TopologyKey]
}

func isHardConstraint(constraint v1.TopologySpreadConstraint) bool {
	return constraint.WhenUnsatisfiable == v1.DoNotSchedule
}
