package upstream

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// NewCycleState returns an empty state for a profile's PreFilter plugins.
func NewCycleState() fwk.CycleState {
	return framework.NewCycleState()
}

// NewPodInfo parses a pod's affinity terms.
func NewPodInfo(pod *v1.Pod) (fwk.PodInfo, error) {
	return framework.NewPodInfo(pod)
}

// ComputeResource returns a pod's requests as the scheduler's cache counts them.
func ComputeResource(pod *v1.Pod) fwk.Resource {
	return (&framework.PodInfo{Pod: pod}).CalculateResource().Resource
}

// skippingState is a view of a cycle's state with another set of skipped filters.
type skippingState struct {
	fwk.CycleState
	skipped sets.Set[string]
}

func (s skippingState) GetSkipFilterPlugins() sets.Set[string] { return s.skipped }

func (s skippingState) Clone() fwk.CycleState { return skippingState{s.CycleState.Clone(), s.skipped} }

// SkipFilter returns a view of state that also skips plugin's Filter, AddPod and RemovePod.
func SkipFilter(state fwk.CycleState, plugin string) fwk.CycleState {
	if state.GetSkipFilterPlugins().Has(plugin) {
		return state
	}
	return skippingState{state, state.GetSkipFilterPlugins().Clone().Insert(plugin)}
}

// SkipFilters returns a view of state that skips exactly the given plugins.
func SkipFilters(state fwk.CycleState, plugins sets.Set[string]) fwk.CycleState {
	return skippingState{state, plugins}
}

// FilterIsolator runs single filters of a profile. It is not safe for concurrent use.
type FilterIsolator struct {
	profile      Profile
	otherFilters map[string]sets.Set[string]
}

// NewFilterIsolator returns the isolator of a profile, whose plugins need not exist yet.
func NewFilterIsolator(profile Profile) *FilterIsolator {
	return &FilterIsolator{profile: profile, otherFilters: map[string]sets.Set[string]{}}
}

// Isolate returns a view of state that skips every filter but plugin, which state must not skip.
func (f *FilterIsolator) Isolate(state fwk.CycleState, plugin string) fwk.CycleState {
	others, cached := f.otherFilters[plugin]
	if !cached {
		others = sets.New[string]()
		for _, filter := range f.profile.ListPlugins().Filter.Enabled {
			others.Insert(filter.Name)
		}
		f.otherFilters[plugin] = others.Delete(plugin)
	}
	return skippingState{state, others}
}

// CountResolvableNodes returns the number of nodes on which preemption may help.
func CountResolvableNodes(reader fwk.NodeToStatusReader, nodes fwk.NodeInfoLister) (int, error) {
	statuses, ok := reader.(*framework.NodeToStatus)
	if !ok || statuses.AbsentNodesStatus().Code() == fwk.Unschedulable {
		infos, err := reader.NodesForStatusCode(nodes, fwk.Unschedulable)
		return len(infos), err
	}
	count := 0
	statuses.ForEachExplicitNode(func(_ string, status *fwk.Status) {
		if status.Code() == fwk.Unschedulable {
			count++
		}
	})
	return count, nil
}

// HasManyResolvableNodes estimates whether preemption may help on more than a few percent of infos.
func HasManyResolvableNodes(reader fwk.NodeToStatusReader, infos []fwk.NodeInfo) bool {
	const sampleCount, minHits, stride = 32, 2, 7919
	if statuses, ok := reader.(*framework.NodeToStatus); ok && statuses.Len()*sampleCount < len(infos) {
		return statuses.AbsentNodesStatus().Code() == fwk.Unschedulable
	}
	hits := 0
	for i := 0; i < min(sampleCount, len(infos)) && hits < minHits; i++ {
		if reader.Get(infos[i*stride%len(infos)].Node().Name).Code() == fwk.Unschedulable {
			hits++
		}
	}
	return hits == minHits
}
