package holdcontroller

import (
	"context"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/metrics"
)

// taintRetryDelay follows a failed removal. The shipped roles do not allow one.
const taintRetryDelay = time.Minute

// taintedNode is one version of a node with holds of release 0.1.0.
type taintedNode struct {
	resourceVersion string
	holds           []hold.Hold
	retryAt         time.Time
}

// observeNode is the node informer's transform. It may see one version twice, the second time without our taints.
func (c *Controller) observeNode(obj any) (any, error) {
	node, ok := obj.(*v1.Node)
	if !ok {
		return obj, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if known, ok := c.taints[node.Name]; !ok || known.resourceVersion != node.ResourceVersion {
		delete(c.taints, node.Name)
		if holds := hold.ListTaints(node); holds != nil {
			c.taints[node.Name] = taintedNode{node.ResourceVersion, holds, known.retryAt}
		}
	}
	return hold.HideOwnTaints(node, c.options.SchedulerNames), nil
}

// removeStaleTaints removes the taints that have expired, and our own whose preemptor is not pending.
func (c *Controller) removeStaleTaints(ctx context.Context) {
	now := c.options.Clock.Now()
	isStale := func(h hold.Hold) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		expired, orphaned := h.CheckStale(now, c.pendingPods)
		return expired || orphaned && hold.IsOwnTaint(h.TaintKey, c.options.SchedulerNames)
	}
	c.mu.Lock()
	nodes := maps.Clone(c.taints)
	c.mu.Unlock()
	for name, node := range nodes {
		if node.retryAt.After(now) || !slices.ContainsFunc(node.holds, isStale) {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, syncTimeout)
		removed, err := hold.RemoveTaints(ctx, c.options.Client.Nodes(), name, isStale)
		cancel()
		for _, h := range removed {
			if h.Expires.After(now) {
				metrics.Holds.Inc(metrics.HoldReleased)
			} else {
				metrics.Holds.Inc(metrics.HoldExpired)
			}
		}
		c.mu.Lock()
		if apierrors.IsNotFound(err) {
			delete(c.taints, name)
		} else if current, ok := c.taints[name]; ok && err != nil {
			current.retryAt = now.Add(taintRetryDelay)
			c.taints[name] = current
			c.reportOnce(ctx, "Could not remove a hold taint of an earlier release; run `kubectl rescheduler release-holds`", err)
		}
		c.mu.Unlock()
	}
}
