package upstream

import (
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

// NewGroupPreemptor returns the Preemptor for a group that has unscheduled pods.
func NewGroupPreemptor(group fwk.PodGroupInfo) policy.Preemptor {
	if composite := group.GetCompositePodGroup(); composite != nil {
		return policy.NewGroupPreemptor(composite, fwk.CompositePodGroupKeyType, schedutil.CompositePodGroupPriority(composite), group.GetUnscheduledPods())
	}
	podGroup := group.GetPodGroup()
	return policy.NewGroupPreemptor(podGroup, fwk.PodGroupKeyType, schedutil.PodGroupPriority(podGroup), group.GetUnscheduledPods())
}
