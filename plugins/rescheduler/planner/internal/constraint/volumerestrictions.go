package constraint

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumerestrictions"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
)

var volumeRestrictions = filter{
	name:         volumerestrictions.Name,
	message:      volumerestrictions.ErrReasonReadWriteOncePodConflict,
	newGenerator: newClaimGenerator,
	// Its hooks match claims by name alone.
	ignoresPod: func(pod, other *v1.Pod) bool { return other.Namespace != pod.Namespace },
}

// newClaimGenerator covers the pods that use the preemptor's ReadWriteOncePod claims, on any node.
func newClaimGenerator(_ context.Context, s *Set) (generator, error) {
	var keys []string
	for _, volume := range s.Runner.Pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := s.Claims.PersistentVolumeClaims(s.Runner.Pod.Namespace).Get(volume.PersistentVolumeClaim.ClaimName)
		if err == nil && v1helper.ContainsAccessMode(claim.Spec.AccessModes, v1.ReadWriteOncePod) {
			keys = append(keys, framework.GetNamespacedName(claim.Namespace, claim.Name))
		}
	}
	var pods []*nodeindex.Pod
	for _, info := range s.View.Infos {
		if !slices.ContainsFunc(keys, func(key string) bool { return info.GetPVCRefCounts()[key] > 0 }) {
			continue
		}
		n := s.View.LoadNode(info)
		for row := range n.Pods {
			for key := range framework.PodPVCKeys(n.Pods[row].Object) {
				if slices.Contains(keys, key) {
					pods = append(pods, &n.Pods[row])
					break
				}
			}
		}
	}
	covers := appendFullCover(nil, pods, volumerestrictions.ErrReasonReadWriteOncePodConflict)
	return func(context.Context, *nodeindex.Node) []Cover { return covers }, nil
}
