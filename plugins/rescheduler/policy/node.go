package policy

import (
	"strings"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper/qos"
	kubelettypes "k8s.io/kubernetes/pkg/kubelet/types"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

// shutdownMessage is in a node's Ready condition during a graceful shutdown.
const shutdownMessage = "node is shutting down"

// CheckNode returns why pod could not start or stay on node, or reason.None.
// A degraded node is not ready, or is tolerated only for a time.
func CheckNode(logger klog.Logger, pod *v1.Pod, node *v1.Node, args *config.ReschedulerArgs) (_ reason.Reason, degraded bool) {
	ready := GetReadyStatus(node)
	if ready == v1.ConditionUnknown {
		return reason.Unreachable, false
	}
	if isRejectedByKubelet(logger, pod, node) {
		return reason.KubeletAdmission, false
	}
	taints := node.Spec.Taints
	for i := range taints {
		if taints[i].Effect != v1.TaintEffectNoExecute {
			continue
		}
		// The taint eviction controller uses the first toleration that matches.
		tolerated, used := v1helper.GetMatchingTolerations(logger, taints[i:i+1], pod.Spec.Tolerations)
		if !tolerated || used[0].TolerationSeconds != nil && *used[0].TolerationSeconds < *args.MinTolerationSeconds {
			return reason.ShortToleration, false
		}
		degraded = degraded || used[0].TolerationSeconds != nil
	}
	return reason.None, degraded || ready == v1.ConditionFalse
}

// emptyPod is BestEffort and tolerates nothing, so a node that accepts it accepts every pod.
var emptyPod v1.Pod

// AcceptsEveryPod reports whether CheckNode returns reason.None and false for any pod on node.
func AcceptsEveryPod(node *v1.Node) bool {
	// args is read only for a pod with tolerations.
	result, degraded := CheckNode(klog.Background(), &emptyPod, node, nil)
	return result == reason.None && !degraded
}

// GetReadyStatus returns the status of a node's Ready condition, or "" if it has none.
func GetReadyStatus(node *v1.Node) v1.ConditionStatus {
	for i := range node.Status.Conditions {
		if condition := &node.Status.Conditions[i]; condition.Type == v1.NodeReady {
			return condition.Status
		}
	}
	return ""
}

// isRejectedByKubelet predicts the kubelet's shutdown and eviction managers from
// the node's conditions. No filter does: DaemonSet pods tolerate the matching taints.
func isRejectedByKubelet(logger klog.Logger, pod *v1.Pod, node *v1.Node) bool {
	for i := range node.Status.Conditions {
		condition := &node.Status.Conditions[i]
		if condition.Type == v1.NodeReady && condition.Status == v1.ConditionFalse && strings.Contains(condition.Message, shutdownMessage) {
			return true
		}
		if condition.Status == v1.ConditionTrue && isRejectedUnderPressure(logger, pod, condition.Type) && !kubelettypes.IsCriticalPod(pod) {
			return true
		}
	}
	return false
}

func isRejectedUnderPressure(logger klog.Logger, pod *v1.Pod, condition v1.NodeConditionType) bool {
	if condition == v1.NodeMemoryPressure {
		taint := &v1.Taint{Key: v1.TaintNodeMemoryPressure, Effect: v1.TaintEffectNoSchedule}
		// The taint has no value, so the comparison operators cannot match it.
		return qos.GetPodQOS(pod) == v1.PodQOSBestEffort && !corev1helpers.TolerationsTolerateTaint(logger, pod.Spec.Tolerations, taint, false)
	}
	return condition == v1.NodeDiskPressure || condition == v1.NodePIDPressure
}
