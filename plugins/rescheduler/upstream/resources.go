package upstream

import (
	"context"
	"slices"
	"unique"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"
)

// ResourceID is an interned resource name.
type ResourceID = unique.Handle[v1.ResourceName]

// ResourceRequest is how much a pod needs of one resource.
type ResourceRequest struct {
	ID     ResourceID
	Amount int64
	// Required is false if DRA may provide the resource on a node that has none.
	Required bool
}

// RequestReader asks a profile's NodeResourcesFit what pods request. It is not safe for concurrent use.
type RequestReader struct {
	filters   *FilterIsolator
	options   noderesources.ResourceRequestsOptions
	emptyNode fwk.NodeInfo
	resources map[v1.ResourceName]resourceProperties
}

type resourceProperties struct {
	id               ResourceID
	scalar, enforced bool
}

// NewRequestReader returns the reader of the profile behind filters.
func NewRequestReader(filters *FilterIsolator) *RequestReader {
	return &RequestReader{
		filters:   filters,
		options:   noderesources.ResourceRequestsOptions{EnablePodLevelResources: GetFeatures().EnablePodLevelResources},
		emptyNode: newEmptyNode(),
		resources: map[v1.ResourceName]resourceProperties{},
	}
}

// ComputeRequests returns pod's requests for the resources that the profile
// enforces. Any other would exclude plans that the filters accept.
func (r *RequestReader) ComputeRequests(ctx context.Context, state fwk.CycleState, pod *v1.Pod) (requests []ResourceRequest) {
	// On an empty node, NodeResourcesFit lists every request as insufficient.
	all := noderesources.Fits(pod, r.emptyNode, nil, r.options)
	var reasons []string
	for _, request := range all {
		if _, cached := r.resources[request.ResourceName]; !cached {
			r.probeEnforcement(ctx, state, pod, all)
		}
		resource := r.resources[request.ResourceName]
		if !resource.enforced {
			continue
		}
		if resource.scalar && reasons == nil {
			// Device classes change, so this is not cached.
			reasons = r.runFilter(ctx, state, pod, r.emptyNode).Reasons()
		}
		requests = append(requests, ResourceRequest{resource.id, request.Requested, slices.Contains(reasons, request.Reason)})
	}
	return requests
}

// probeEnforcement caches which requests NodeResourcesFit rejects on a full
// node. A plugin cannot read the arguments of another.
func (r *RequestReader) probeEnforcement(ctx context.Context, state fwk.CycleState, pod *v1.Pod, requests []noderesources.InsufficientResource) {
	const maxCacheSize = 1024 // resource names come from users
	if len(r.resources) > maxCacheSize {
		clear(r.resources)
	}
	amounts := map[v1.ResourceName]int64{}
	for _, request := range requests {
		amounts[request.ResourceName] = 1
	}
	fullNode := newEmptyNode()
	fullNode.Allocatable.ScalarResources, fullNode.Requested.ScalarResources = amounts, amounts
	status := r.runFilter(ctx, state, pod, fullNode)
	if !status.IsSuccess() && !status.IsRejected() {
		// Another plugin's PreFilter ended the cycle before that of NodeResourcesFit ran.
		return
	}
	for _, request := range requests {
		name := request.ResourceName
		r.resources[name] = resourceProperties{unique.Make(name), schedutil.IsScalarResourceName(name), slices.Contains(status.Reasons(), request.Reason)}
	}
}

// runFilter never returns nil, on which Status.Reasons panics.
func (r *RequestReader) runFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	if status := r.filters.profile.RunFilterPlugins(ctx, r.filters.Isolate(state, names.NodeResourcesFit), pod, node); status != nil {
		return status
	}
	return fwk.NewStatus(fwk.Success)
}

// GetHostPorts returns the host ports that the NodePorts filter counts for pod.
func GetHostPorts(pod *v1.Pod) []v1.ContainerPort {
	return schedutil.GetHostPorts(pod)
}

func newEmptyNode() *framework.NodeInfo {
	info := framework.NewNodeInfo()
	info.SetNode(&v1.Node{})
	return info
}
