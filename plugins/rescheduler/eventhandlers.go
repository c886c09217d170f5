package rescheduler

import (
	"context"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/requeue"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

func (c *components) addEventHandlers(ctx context.Context, factory informers.SharedInformerFactory) (podsSynced cache.InformerSynced, _ error) {
	core := factory.Core().V1()
	_, nodesErr := core.Nodes().Informer().AddEventHandler(upstream.NewEventHandler(c.onNodeChanged))
	pods, podsErr := core.Pods().Informer().AddEventHandler(upstream.NewEventHandler(func(old, pod *v1.Pod) {
		c.holds.ObservePod(old, pod)
		if pod == nil {
			c.onPodRemoved(ctx, old)
		} else {
			c.onPodUpdated(old, pod)
			c.reportInvalidCheckpoint(klog.FromContext(ctx), old, pod)
		}
	}))
	if err := errors.Join(nodesErr, podsErr); err != nil {
		return nil, fmt.Errorf("watching pods and nodes: %w", err)
	}
	return pods.HasSynced, nil
}

// onNodeChanged retries the pods that are nominated to the node, since the queue
// retries them only when capacity is freed, and those that the node's state excluded.
func (c *components) onNodeChanged(old, node *v1.Node) {
	if old == nil || node != nil && !upstream.HasSchedulingChange(old, node) {
		return
	}
	c.requeuer.NotifyAfterCacheUpdate(requeue.NodeTopic(old.Name), requeue.AnyPriority)
	c.requeuer.NotifyAfterCacheUpdate(requeue.TriggerTopic(reason.NodeUpdated), requeue.AnyPriority)
}

func (c *components) onPodUpdated(old, pod *v1.Pod) {
	if old != nil && policy.IsPending(old) && !policy.IsPending(pod) {
		c.forgetPreemptor(pod)
	}
	c.history.ObservePod(old, pod)
	if old != nil && old.Spec.NodeName != "" || !c.leading.Load() {
		return
	}
	if pod.Spec.NodeName == "" {
		// Another scheduler's preemptor displaces ours unless ours outranks it.
		if node := pod.Status.NominatedNodeName; node != "" && (old == nil || old.Status.NominatedNodeName != node) &&
			!c.schedulerNames.Has(pod.Spec.SchedulerName) && len(pod.Spec.SchedulingGates) == 0 {
			c.requeuer.NotifyAfterCacheUpdate(requeue.NodeTopic(node), int64(corev1helpers.PodPriority(pod))+1)
		}
		return
	}
	// The pod may have taken a nominated pod's capacity. Our own filters let it do so only if it outranks that pod.
	belowPriority := int64(requeue.AnyPriority)
	if old != nil && c.schedulerNames.Has(pod.Spec.SchedulerName) {
		belowPriority = int64(corev1helpers.PodPriority(pod))
	}
	c.requeuer.NotifyAfterCacheUpdate(requeue.NodeTopic(pod.Spec.NodeName), belowPriority)
}

// reportInvalidCheckpoint logs once, however often a pod then writes further invalid values.
func (c *components) reportInvalidCheckpoint(logger klog.Logger, old, pod *v1.Pod) {
	now := c.clock.Now()
	if err := policy.CheckCheckpoint(pod, now); err != nil && (old == nil || policy.CheckCheckpoint(old, now) == nil) {
		logger.Error(err, "Ignoring a pod's checkpoint time", "pod", klog.KObj(pod))
	}
}

// onPodRemoved handles a pod that was deleted or has finished. It may be called twice for one pod.
func (c *components) onPodRemoved(ctx context.Context, pod *v1.Pod) {
	c.forgetPreemptor(pod)
	c.requeuer.NotifyPodDeleted(pod.UID)
	if !c.history.ObservePodRemoved(pod) {
		return
	}
	go func() {
		final, err := c.client.GetPod(ctx, pod)
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not read the final status of a preemptor", "pod", klog.KObj(pod))
		}
		c.history.ObserveFinalStatus(pod.UID, final)
	}()
}

// forgetPreemptor drops all that is kept for a pod while it is pending.
func (c *components) forgetPreemptor(pod *v1.Pod) {
	c.cluster.Nominations.Set(pod, "")
	c.requeuer.Forget(pod.UID)
}

func (c *components) onPriorityClassChanged(logger klog.Logger, old, class *schedulingv1.PriorityClass) {
	switch {
	case class == nil:
		c.cluster.TolerationPolicies.Delete(old.Name)
	case old != nil && policy.HasSameTolerationPolicy(old, class):
		return
	default:
		if err := c.cluster.TolerationPolicies.Set(class); err != nil {
			logger.Error(err, "A PriorityClass has a malformed annotation and protects nothing", "priorityClass", klog.KObj(class))
		}
	}
	c.requeuer.Notify(requeue.TriggerTopic(reason.PriorityClassUpdated))
}
