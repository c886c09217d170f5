package nomination

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// MessageForeign is why the Filter rejects a node for another scheduler's nominated pod.
const MessageForeign = "node(s) had capacity reserved for a pod that another scheduler nominated"

// foreignTimeout is how long another scheduler's nomination counts after it was made and after its
// node's victims are due. That scheduler may have stopped, and nobody else clears the nomination.
const foreignTimeout = time.Minute

// ListForeign returns, by node, the pods of other schedulers that pod must yield to.
// The framework knows only this process's nominations.
func (s *Store) ListForeign(profile upstream.Profile, pod *v1.Pod) (byNode map[string][]fwk.PodInfo) {
	for _, n := range s.listPreceding(pod, func(n nomination) bool { return n.foreign }) {
		uid := n.info.GetPod().UID
		node, err := profile.SnapshotSharedLister().NodeInfos().Get(n.node)
		// It would count twice if the snapshot has it already, or if its scheduler placed a hold against ours.
		if err != nil || slices.ContainsFunc(node.GetPods(), func(bound fwk.PodInfo) bool { return bound.GetPod().UID == uid }) ||
			slices.ContainsFunc(profile.NominatedPodsForNode(n.node), func(nominated fwk.PodInfo) bool {
				h, ok := hold.Parse(nominated.GetPod())
				return ok && h.Preemptor == uid
			}) {
			continue
		}
		if byNode == nil {
			byNode = map[string][]fwk.PodInfo{}
		}
		byNode[n.node] = append(byNode[n.node], n.info)
	}
	return byNode
}

// Resync applies foreignTimeout. Call it periodically.
func (s *Store) Resync() {
	s.mu.Lock()
	defer s.mu.Unlock()
	cutoff := s.clock.Now().Add(-foreignTimeout)
	for node, due := range s.victimsDue {
		if due.Before(cutoff) {
			delete(s.victimsDue, node)
		}
	}
	for uid, n := range s.byPod {
		// It is dropped for good, or the victims of a plan that ignored it would make it count again.
		if _, hasVictims := s.victimsDue[n.node]; n.foreign && !hasVictims && n.seenAt.Before(cutoff) {
			delete(s.byPod, uid)
			if s.onEnded != nil {
				s.onEnded()
			}
		}
	}
}

// prepareForeign runs the profile's filters again on each node with foreign nominated pods, with those added.
func (f *Filter) prepareForeign(cycleState fwk.CycleState, pod *v1.Pod) nodeCheck {
	byNode := f.store.ListForeign(f.profile, pod)
	if byNode == nil {
		return nil
	}
	return func(ctx context.Context, state fwk.CycleState, node fwk.NodeInfo) *fwk.Status {
		nominated := byNode[node.Node().Name]
		if nominated == nil {
			return nil
		}
		// state may be a view that isolates this Filter. The plugins that look beyond one node have checks of their own.
		skipped := cycleState.GetSkipFilterPlugins().Clone().Insert(config.PluginName, names.InterPodAffinity, names.PodTopologySpread)
		state, node = upstream.SkipFilters(state.Clone(), skipped), node.Snapshot()
		for _, info := range nominated {
			node.AddPodInfo(info)
			if status := f.profile.RunPreFilterExtensionAddPod(ctx, state, pod, info, node); !status.IsSuccess() {
				return status
			}
		}
		status := f.profile.RunFilterPlugins(ctx, state, pod, node)
		if status.IsRejected() {
			return fwk.NewStatus(fwk.Unschedulable, MessageForeign)
		}
		return status
	}
}
