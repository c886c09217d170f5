package holdcontroller

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

// ObservePod follows a pod of any scheduler that was added (old is nil), updated or deleted (pod is nil).
func (c *Controller) ObservePod(old, pod *v1.Pod) {
	c.observeBinding(old, pod)
	wasPending, isPending := old != nil && policy.IsPending(old), pod != nil && policy.IsPending(pod)
	if !wasPending && !isPending && cmp.Or(old, pod).Spec.NodeName != "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if isPending {
		c.pendingPods.Insert(pod.UID)
	} else if old != nil {
		c.pendingPods.Delete(old.UID)
		if c.entries[old.UID] != nil || c.placeholders[old.UID] != nil {
			c.queue.Add(old.UID)
		}
	}
	c.countSchedulable(pod, 1)
	c.countSchedulable(old, -1)

	if preemptor, ok := c.getPreemptor(pod); ok {
		// The response to a write is newer than the event of the creation.
		if known := c.placeholders[preemptor][pod.Name]; old != nil || known == nil || known.UID != pod.UID {
			c.setPlaceholder(preemptor, pod)
		}
		c.enqueue(preemptor)
	} else if preemptor, ok := c.getPreemptor(old); ok {
		c.forgetPlaceholder(preemptor, old)
		c.enqueue(preemptor)
	}
}

func (c *Controller) observeBinding(old, pod *v1.Pod) {
	isBinding := old != nil && pod != nil && old.Spec.NodeName != pod.Spec.NodeName
	if !isBinding && pod != nil || c.options.SchedulerNames.Has(old.Spec.SchedulerName) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if isBinding {
		c.lastBindings[pod.Spec.NodeName] = pod.UID
	} else if c.lastBindings[old.Spec.NodeName] == old.UID {
		delete(c.lastBindings, old.Spec.NodeName)
	}
}

// GetLastBinding returns the pod that another scheduler last bound to node, or "".
func (c *Controller) GetLastBinding(node string) types.UID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastBindings[node]
}

// countSchedulable syncs all holds when another scheduler gets its first schedulable pod.
func (c *Controller) countSchedulable(pod *v1.Pod, delta int) {
	if pod == nil || pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || len(pod.Spec.SchedulingGates) > 0 ||
		c.options.SchedulerNames.Has(pod.Spec.SchedulerName) {
		return
	}
	name := pod.Spec.SchedulerName
	if c.schedulableCounts[name] == 0 && name != v1.DefaultSchedulerName {
		for uid := range c.entries {
			c.enqueue(uid)
		}
	}
	c.schedulableCounts[name] += delta
	if c.schedulableCounts[name] == 0 {
		delete(c.schedulableCounts, name)
	}
}

// IsContended reports whether a preemptor has a hold against a scheduler that has schedulable pods.
func (c *Controller) IsContended(preemptor types.UID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pod := range c.placeholders[preemptor] {
		if c.schedulableCounts[pod.Spec.SchedulerName] > 0 {
			return true
		}
	}
	return false
}

// getPreemptor reports false unless pod is a placeholder in the Controller's namespace.
func (c *Controller) getPreemptor(pod *v1.Pod) (types.UID, bool) {
	if pod == nil || pod.Namespace != c.options.Namespace {
		return "", false
	}
	h, ok := hold.Parse(pod)
	return h.Preemptor, ok
}

func (c *Controller) setPlaceholder(preemptor types.UID, pod *v1.Pod) {
	if c.placeholders[preemptor] == nil {
		c.placeholders[preemptor] = map[string]*v1.Pod{}
	}
	c.placeholders[preemptor][pod.Name] = pod
}

func (c *Controller) forgetPlaceholder(preemptor types.UID, pod *v1.Pod) {
	if known := c.placeholders[preemptor][pod.Name]; known != nil && known.UID == pod.UID {
		delete(c.placeholders[preemptor], pod.Name)
	}
	if len(c.placeholders[preemptor]) == 0 {
		delete(c.placeholders, preemptor)
	}
}
