package explain

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/offline"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
)

// computeUsage covers CPU, memory, whatever else the pod requests, and the limit on
// pods if the node has reached it. All sizes are upstream's.
func computeUsage(scheduler *offline.Scheduler, name string, a *offline.Attempt) ([]report.Usage, error) {
	node, err := scheduler.Node(name)
	if err != nil {
		return nil, err
	}
	var removedPods []*v1.Pod
	if a.Plan != nil {
		removedPods = slices.DeleteFunc(slices.Concat(a.Plan.Victims, a.Plan.Terminating), func(pod *v1.Pod) bool { return pod.Spec.NodeName != name })
	}
	allocatable := toAmounts(node.GetAllocatable(), node.GetAllocatable().GetAllowedPodNumber())
	before, freed, requested := sumRequests(node), sumRequests(framework.NewNodeInfo(removedPods...)), sumRequests(framework.NewNodeInfo(a.Pod))

	shown := []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory}
	for _, resource := range slices.Sorted(maps.Keys(requested)) {
		belowPodLimit := resource == v1.ResourcePods && before[resource] < allocatable[resource]
		if requested[resource] > 0 && !belowPodLimit && !slices.Contains(shown, resource) {
			shown = append(shown, resource)
		}
	}
	usage := make([]report.Usage, len(shown))
	for i, r := range shown {
		usage[i] = report.Usage{Resource: r, Allocatable: allocatable[r], Remaining: before[r] - freed[r], Freed: freed[r], Requested: requested[r]}
	}
	return usage, nil
}

func sumRequests(node fwk.NodeInfo) map[v1.ResourceName]int64 {
	return toAmounts(node.GetRequested(), len(node.GetPods()))
}

func toAmounts(r fwk.Resource, pods int) map[v1.ResourceName]int64 {
	all := map[v1.ResourceName]int64{
		v1.ResourceCPU:              r.GetMilliCPU(),
		v1.ResourceMemory:           r.GetMemory(),
		v1.ResourceEphemeralStorage: r.GetEphemeralStorage(),
		v1.ResourcePods:             int64(pods),
	}
	maps.Copy(all, r.GetScalarResources())
	return all
}
