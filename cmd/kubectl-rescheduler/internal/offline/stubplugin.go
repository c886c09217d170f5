package offline

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
)

// stubPlugin is registered under Rescheduler's name, and only filters. The real
// PostFilter evicts, so SchedulePod calls the planner directly instead.
type stubPlugin struct {
	// filter is nil if DefaultPreemption alone acts.
	filter *nomination.Filter
}

var (
	_ fwk.PreEnqueuePlugin         = stubPlugin{}
	_ fwk.PreFilterPlugin          = stubPlugin{}
	_ fwk.FilterPlugin             = stubPlugin{}
	_ fwk.PostFilterPlugin         = stubPlugin{}
	_ fwk.PodGroupPostFilterPlugin = stubPlugin{}
	_ fwk.EnqueueExtensions        = stubPlugin{}
)

func (o *Scheduler) newStubPlugin(ctx context.Context, pluginArgs runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	args, err := config.Complete(pluginArgs)
	if err != nil || args.IsPassive(handle.ProfileName()) {
		return stubPlugin{}, err
	}
	o.cluster.Nominations.RegisterProfile(handle.ProfileName(), true)
	filter, err := nomination.NewFilter(ctx, o.cluster.Nominations, handle)
	return stubPlugin{filter}, err
}

func (stubPlugin) Name() string { return config.PluginName }

func (p stubPlugin) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	if p.filter == nil {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	return nil, p.filter.Prepare(ctx, state, pod)
}

func (stubPlugin) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

func (stubPlugin) Filter(ctx context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	return nomination.CheckNode(ctx, state, node)
}

func (stubPlugin) PreEnqueue(context.Context, *v1.Pod) *fwk.Status { return nil }

func (stubPlugin) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	return nil, nil
}

func (stubPlugin) PostFilter(context.Context, fwk.CycleState, *v1.Pod, fwk.NodeToStatusReader) (*fwk.PostFilterResult, *fwk.Status) {
	return nil, fwk.NewStatus(fwk.Unschedulable)
}

func (stubPlugin) PodGroupPostFilter(context.Context, fwk.PodGroupCycleState, fwk.PodGroupInfo, fwk.PodGroupSchedulingFunc) (*fwk.PodGroupPostFilterResult, *fwk.Status) {
	return nil, fwk.NewStatus(fwk.Unschedulable)
}
