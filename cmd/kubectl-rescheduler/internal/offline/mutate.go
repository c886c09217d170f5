package offline

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

// AddExpectedPod counts a new pending pod in expectedPods of its PDBs.
func (o *Scheduler) AddExpectedPod(pod *v1.Pod) error {
	return o.adjustPodCounts(pod, +1, 0)
}

// RemoveExpectedPod removes a pod that will not be replaced from expectedPods of its PDBs.
func (o *Scheduler) RemoveExpectedPod(pod *v1.Pod) error {
	return o.adjustPodCounts(pod, -1, 0)
}

// AddReplacement counts the pending replacement of a victim in its group, and as a failure of its Job.
func (o *Scheduler) AddReplacement(pod *v1.Pod) {
	o.cluster.Workloads.SimulateReplacement(pod)
}

// DeletePod deletes a pod that nothing will replace.
func (o *Scheduler) DeletePod(pod *v1.Pod) error {
	if err := o.RemoveExpectedPod(pod); err != nil {
		return err
	}
	return o.remove(pod)
}

// ApplyAttempt deletes the plan's victims and terminating pods, and binds the pod, which is immediately
// Ready.
func (o *Scheduler) ApplyAttempt(ctx context.Context, a *Attempt) (err error) {
	if a.Plan != nil {
		a, err = o.removeVictims(ctx, a)
		if err != nil {
			return err
		}
	}
	pod, now := a.Pod.DeepCopy(), metav1.NewTime(o.now)
	pod.Spec.NodeName = a.Node
	// Reserving keeps the next pod from the same volume or device.
	if status := o.getProfile(pod).framework.RunReservePluginsReserve(ctx, a.cycleState, pod, a.Node); !status.IsSuccess() {
		return fmt.Errorf("reserving node %s for pod %s: %w", a.Node, klog.KObj(pod), status.AsError())
	}
	pod.Status = v1.PodStatus{Phase: v1.PodRunning, StartTime: &now, Conditions: []v1.PodCondition{
		{Type: v1.PodScheduled, Status: v1.ConditionTrue, LastTransitionTime: now},
		{Type: v1.PodReady, Status: v1.ConditionTrue, LastTransitionTime: now},
	}}
	if err := o.store.put(pod); err != nil {
		return err
	}
	return o.adjustPodCounts(pod, 0, +1)
}

// removeVictims returns the preemptor's next attempt, which tries its nominated node first.
func (o *Scheduler) removeVictims(ctx context.Context, a *Attempt) (*Attempt, error) {
	for _, pod := range slices.Concat(a.Plan.Victims, a.Plan.Terminating) {
		if err := o.remove(pod); err != nil {
			return nil, err
		}
	}
	nominee := *a.Pod
	nominee.Status.NominatedNodeName = a.Plan.Node
	next, _, err := o.runFilters(ctx, &nominee)
	if err == nil && next.Node == "" {
		err = fmt.Errorf("pod %s does not fit after its victims are deleted: %s", klog.KObj(a.Pod), next.FitError)
	}
	return next, err
}

func (o *Scheduler) remove(pod *v1.Pod) error {
	if err := o.store.remove(pod); err != nil || !IsHealthy(pod) {
		return err
	}
	return o.adjustPodCounts(pod, 0, -1)
}

// Node returns a node as the last attempt saw it.
func (o *Scheduler) Node(name string) (fwk.NodeInfo, error) {
	return o.nodeSnapshot.Get(name)
}
