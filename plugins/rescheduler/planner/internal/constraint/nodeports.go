package constraint

import (
	"context"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

var nodePorts = filter{name: nodeports.Name, newGenerator: newHostPortGenerator}

// newHostPortGenerator covers the pods that use the preemptor's host ports.
func newHostPortGenerator(_ context.Context, s *Set) (generator, error) {
	requested := fwk.HostPortInfo{}
	for _, port := range upstream.GetHostPorts(s.Runner.Pod) {
		requested.Add(port.HostIP, string(port.Protocol), port.HostPort)
	}
	return func(_ context.Context, n *nodeindex.Node) []Cover {
		var pods []*nodeindex.Pod
		for _, used := range n.HostPorts() {
			if requested.CheckConflict(used.HostIP, string(used.Protocol), used.HostPort) && !slices.Contains(pods, used.Pod) {
				pods = append(pods, used.Pod)
			}
		}
		return appendFullCover(nil, pods, nodeports.ErrReason)
	}, nil
}
