package kubelet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper/qos"
	"k8s.io/kubernetes/pkg/kubelet/eviction"
	"k8s.io/kubernetes/pkg/kubelet/lifecycle"
	kubetypes "k8s.io/kubernetes/pkg/kubelet/types"
)

// Upstream's handlers for pressure and shutdown read private state that comes
// from cAdvisor and D-Bus, so these checks read the node's conditions instead.

func checkNodePressure(ctx context.Context, pod *v1.Pod, node *v1.Node) lifecycle.PodAdmitResult {
	pressures := slices.DeleteFunc([]v1.NodeConditionType{v1.NodeMemoryPressure, v1.NodeDiskPressure, v1.NodePIDPressure},
		func(conditionType v1.NodeConditionType) bool {
			return getNodeCondition(node, conditionType).Status != v1.ConditionTrue
		})
	hasOnlyMemoryPressure := slices.Equal(pressures, []v1.NodeConditionType{v1.NodeMemoryPressure})
	if len(pressures) == 0 || kubetypes.IsCriticalPod(pod) || hasOnlyMemoryPressure && toleratesMemoryPressure(ctx, pod) {
		return lifecycle.PodAdmitResult{Admit: true}
	}
	return lifecycle.PodAdmitResult{Reason: eviction.Reason, Message: fmt.Sprintf("The node had condition: %v. ", pressures)}
}

func toleratesMemoryPressure(ctx context.Context, pod *v1.Pod) bool {
	taint := &v1.Taint{Key: v1.TaintNodeMemoryPressure, Effect: v1.TaintEffectNoSchedule}
	return qos.GetPodQOS(pod) != v1.PodQOSBestEffort || corev1helpers.TolerationsTolerateTaint(klog.FromContext(ctx), pod.Spec.Tolerations, taint, false)
}

// checkNodeShutdown makes no exception for critical pods.
func checkNodeShutdown(node *v1.Node) lifecycle.PodAdmitResult {
	if ready := getNodeCondition(node, v1.NodeReady); ready.Status == v1.ConditionFalse && strings.Contains(ready.Message, "node is shutting down") {
		return lifecycle.PodAdmitResult{Reason: "NodeShutdown", Message: "Pod was rejected as the node is shutting down."}
	}
	return lifecycle.PodAdmitResult{Admit: true}
}

// getNodeCondition returns the zero value if node has no condition of conditionType.
func getNodeCondition(node *v1.Node, conditionType v1.NodeConditionType) v1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return v1.NodeCondition{}
}
