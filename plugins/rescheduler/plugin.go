// Package rescheduler is a PostFilter plugin that replaces DefaultPreemption.
// It finds the cheapest victims in the whole cluster, respects
// PodDisruptionBudgets, and limits repeated eviction.
package rescheduler

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/executor"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/requeue"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// Name is the plugin's name in a KubeSchedulerConfiguration.
const Name = config.PluginName

// Plugin serves one profile. Except for PreEnqueue and Filter, its methods run on the scheduling goroutine.
type Plugin struct {
	components *components
	handle     fwk.Handle
	args       *config.ReschedulerArgs
	planner    *planner.Planner
	executor   *executor.Executor
	filter     *nomination.Filter
	selector   *upstream.VictimSelector
	// defaultPreemption is set only if args.IsPassive, and then replaces executor, filter and selector.
	defaultPreemption *upstream.DefaultPreemption
}

var (
	_ fwk.PreEnqueuePlugin         = (*Plugin)(nil)
	_ fwk.PreFilterPlugin          = (*Plugin)(nil)
	_ fwk.FilterPlugin             = (*Plugin)(nil)
	_ fwk.PostFilterPlugin         = (*Plugin)(nil)
	_ fwk.PodGroupPostFilterPlugin = (*Plugin)(nil)
	_ fwk.EnqueueExtensions        = (*Plugin)(nil)
	_ fwk.SignPlugin               = (*Plugin)(nil)
)

// Name implements fwk.Plugin.
func (p *Plugin) Name() string {
	return Name
}

// PreEnqueue keeps a pod, and so its group, out of the active queue while its plan is executed.
// It also delays the retries of a pod whose capacity another scheduler competes for.
func (p *Plugin) PreEnqueue(ctx context.Context, pod *v1.Pod) *fwk.Status {
	if p.defaultPreemption != nil {
		return p.defaultPreemption.PreEnqueue(ctx, pod)
	}
	if !p.components.requeuer.TryEnqueue(pod.UID) {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "waiting for the preemption for this pod to be finished")
	}
	// One deletion retries the pods of both schedulers. If both bound one to the freed
	// capacity, the kubelet could reject ours, and its evictions would be wasted.
	if pod.Spec.SchedulingGroup == nil && p.components.holds.IsContended(pod.UID) && !p.components.requeuer.TryEnqueueAfterDelay(pod.UID) {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "waiting for another scheduler's bindings")
	}
	return nil
}

// PreFilter prepares the Filter if the pod can affect a nominated pod.
func (p *Plugin) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	if p.defaultPreemption != nil {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	status := p.filter.Prepare(ctx, state, pod)
	if status.IsSuccess() {
		// A profile may run the Filter without the PostFilter, which registers all other conditions.
		p.components.requeuer.Subscribe(pod, requeue.TriggerTopic(reason.NominationEnded))
	}
	return nil, status
}

// PreFilterExtensions implements fwk.PreFilterPlugin.
func (p *Plugin) PreFilterExtensions() fwk.PreFilterExtensions {
	return nil
}

// Filter rejects a node on which the pod would stop a nominated pod from running.
func (p *Plugin) Filter(ctx context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	return nomination.CheckNode(ctx, state, node)
}

// SignPod keeps batching on for the profile. The plugins behind the Filter sign
// what they read, and a node from a batch is filtered again.
func (p *Plugin) SignPod(context.Context, *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	return nil, nil
}

// EventsToRegister returns the events that may undo a rejection by the Filter.
// The requeuer handles the end of a nomination and of an execution.
func (p *Plugin) EventsToRegister(ctx context.Context) ([]fwk.ClusterEventWithHint, error) {
	if p.defaultPreemption != nil {
		return p.defaultPreemption.EventsToRegister(ctx)
	}
	return []fwk.ClusterEventWithHint{
		{Event: fwk.ClusterEvent{Resource: fwk.Node, ActionType: fwk.Add | fwk.UpdateNodeLabel | fwk.UpdateNodeAllocatable}},
		{Event: fwk.ClusterEvent{Resource: fwk.TargetPod, ActionType: fwk.UpdatePodLabel | fwk.UpdatePodScaleDown}},
		// The nominated pod may have been bound since. A gated pod also needs this
		// event, because the queue offers it only those of its gating plugin.
		{Event: fwk.ClusterEvent{Resource: fwk.AssignedPod, ActionType: fwk.Delete | fwk.UpdatePodScaleDown}},
	}, nil
}
