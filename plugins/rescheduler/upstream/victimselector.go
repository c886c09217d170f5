package upstream

import (
	"context"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"kube-rescheduler.dev/rescheduler/config"
)

// VictimSelector runs upstream's victim selection, extenders included, and evicts nobody.
// That selection is reachable only through upstream's Executor.
type VictimSelector struct {
	plugin  *DefaultPreemption
	victims atomic.Pointer[[]*v1.Pod]
}

// NewVictimSelector returns the selector of the profile behind handle.
func NewVictimSelector(ctx context.Context, handle fwk.Handle, args *config.ReschedulerArgs) (*VictimSelector, error) {
	features := GetFeatures()
	features.EnableAsyncPreemption = false
	plugin, err := newDefaultPreemption(ctx, handle, args, features)
	if err != nil {
		return nil, err
	}
	s := &VictimSelector{plugin: plugin}
	plugin.Executor.PreemptPod = func(_ context.Context, candidate preemption.Candidate, _ preemption.ExecutorPreemptor, _ *v1.Pod, _ string) (bool, error) {
		s.victims.Store(&candidate.Victims().Pods)
		return false, nil
	}
	return s, nil
}

// SelectForGroup returns upstream's result for a group. victims is empty if no live pod must be evicted.
func (s *VictimSelector) SelectForGroup(ctx context.Context, state fwk.PodGroupCycleState, group fwk.PodGroupInfo,
	schedule fwk.PodGroupSchedulingFunc) (result *fwk.PodGroupPostFilterResult, status *fwk.Status, victims []*v1.Pod) {
	result, status = s.plugin.PodGroupPostFilter(ctx, state, group, schedule)
	if recorded := s.victims.Swap(nil); recorded != nil {
		victims = *recorded
	}
	return result, status, victims
}

// SelectForPod is RunPostFilter without the evictions.
func (s *VictimSelector) SelectForPod(ctx context.Context, state fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader,
	beforeSearch func(*v1.Pod)) (result *fwk.PostFilterResult, status *fwk.Status, victims []*v1.Pod) {
	result, status, victims = RunPostFilter(ctx, s.plugin, state, pod, statuses, beforeSearch)
	// Only the Executor sees an extender's changes, and it is not called for terminating pods.
	if recorded := s.victims.Swap(nil); recorded != nil {
		victims = *recorded
	}
	return result, status, victims
}
