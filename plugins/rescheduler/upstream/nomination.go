package upstream

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"
)

// ClearNomination removes a pod's nominatedNodeName, through the scheduler's
// asynchronous API calls if they are enabled.
func ClearNomination(ctx context.Context, handle fwk.Handle, pod *v1.Pod) error {
	if cacher := handle.APICacher(); cacher != nil {
		_, err := cacher.PatchPodStatus(pod, nil, &fwk.NominatingInfo{NominatingMode: fwk.ModeOverride})
		return err
	}
	nominated := &v1.PodStatus{NominatedNodeName: pod.Status.NominatedNodeName}
	return schedutil.PatchPodStatus(ctx, handle.ClientSet(), pod.Name, pod.Namespace, nominated, &v1.PodStatus{})
}
