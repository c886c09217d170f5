package controlplane

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// PodCondition is a state of a pod to wait for.
type PodCondition struct {
	// Description completes "waiting for the pod to be".
	Description string
	// Met is given nil if the pod does not exist.
	Met func(*v1.Pod) bool
}

// PodIs makes a condition that only an existing pod can meet.
func PodIs(description string, met func(*v1.Pod) bool) PodCondition {
	return PodCondition{description, func(pod *v1.Pod) bool { return pod != nil && met(pod) }}
}

// Running is met by a pod that runs and is not terminating.
func Running() PodCondition {
	return PodIs("running", func(pod *v1.Pod) bool {
		return pod.Status.Phase == v1.PodRunning && pod.DeletionTimestamp == nil
	})
}

// RunningOn is met by a pod that is Running on the node.
func RunningOn(node string) PodCondition {
	return PodIs("running on "+node, func(pod *v1.Pod) bool { return Running().Met(pod) && pod.Spec.NodeName == node })
}

// NominatedTo is met by a pod nominated to the node or, given "", to none.
func NominatedTo(node string) PodCondition {
	return PodIs(fmt.Sprintf("nominated to %q", node), func(pod *v1.Pod) bool { return pod.Status.NominatedNodeName == node })
}

// Unschedulable is met when PodScheduled is false and has the text in its message.
func Unschedulable(text string) PodCondition {
	return PodIs(fmt.Sprintf("unschedulable with %q", text), func(pod *v1.Pod) bool {
		_, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
		return scheduled != nil && scheduled.Status == v1.ConditionFalse && strings.Contains(scheduled.Message, text)
	})
}

// Failed is met by a pod in the phase Failed, such as one that the kubelet rejected.
func Failed() PodCondition {
	return PodIs("failed", func(pod *v1.Pod) bool { return pod.Status.Phase == v1.PodFailed })
}

// Terminating is met by a pod that is deleted but has not stopped.
func Terminating() PodCondition {
	return PodIs("terminating", func(pod *v1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// Gone is met when the pod does not exist.
func Gone() PodCondition {
	return PodCondition{"gone", func(pod *v1.Pod) bool { return pod == nil }}
}

// Describe sums up the state of a pod, which may be nil, in one line.
func Describe(pod *v1.Pod) string {
	if pod == nil {
		return "absent"
	}
	state := string(pod.Status.Phase)
	if pod.DeletionTimestamp != nil {
		state = "Terminating"
	}
	if pod.Spec.NodeName != "" {
		state += " on " + pod.Spec.NodeName
	}
	if pod.Status.NominatedNodeName != "" {
		state += ", nominated to " + pod.Status.NominatedNodeName
	}
	if _, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled); scheduled != nil && scheduled.Message != "" {
		state += ": " + scheduled.Message
	}
	if pod.Status.Message != "" {
		state += ": " + pod.Status.Message
	}
	return state
}
