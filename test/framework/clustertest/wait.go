package clustertest

import (
	"context"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// Wait polls until check returns nil, for at most a minute.
func (c *Cluster) Wait(what string, check func(context.Context) error) {
	c.t.Helper()
	require.NoError(c.t, controlplane.Wait(c.t.Context(), what, check))
}

// WaitForPod returns the pod once it meets the condition.
func (c *Cluster) WaitForPod(key string, condition controlplane.PodCondition) *v1.Pod {
	c.t.Helper()
	pod, err := c.Cluster.WaitForPod(c.t.Context(), key, condition)
	require.NoError(c.t, err)
	return pod
}

// WaitForPods returns the pods that have the label and meet the condition, once there are n.
func (c *Cluster) WaitForPods(n int, label, value string, condition controlplane.PodCondition) (pods []*v1.Pod) {
	c.t.Helper()
	c.Wait(fmt.Sprintf("%d pods with %s=%s to be %s", n, label, value, condition.Description), func(context.Context) error {
		pods = slices.DeleteFunc(c.Recorder.Pods(), func(pod *v1.Pod) bool {
			return pod.Labels[label] != value || !condition.Met(pod)
		})
		if len(pods) != n {
			return fmt.Errorf("%d pods match", len(pods))
		}
		return nil
	})
	return pods
}

// WaitForPDB waits until a PDB's status is current and allows this number of disruptions.
func (c *Cluster) WaitForPDB(key string, allowed int32) {
	c.t.Helper()
	require.NoError(c.t, c.Cluster.WaitForPDB(c.t.Context(), key, allowed))
}

// WaitForEvent returns an event about the object that has the reason, and the text in its message.
func (c *Cluster) WaitForEvent(key, reason, text string) v1.Event {
	c.t.Helper()
	event, err := c.Cluster.WaitForEvent(c.t.Context(), key, reason, text)
	require.NoError(c.t, err)
	return event
}

// ListEvicted returns the keys of all pods evicted up to now, in order.
func (c *Cluster) ListEvicted() []string {
	c.t.Helper()
	require.NoError(c.t, c.Recorder.Sync(c.t.Context()))
	var keys []string
	for _, eviction := range c.Recorder.Evictions() {
		keys = append(keys, controlplane.Key(eviction.Pod))
	}
	return keys
}

// ExpectEvicted checks that just these pods were evicted up to now, in any order.
func (c *Cluster) ExpectEvicted(keys ...string) {
	c.t.Helper()
	actual, expected := slices.Sorted(slices.Values(c.ListEvicted())), slices.Sorted(slices.Values(keys))
	if !slices.Equal(actual, expected) {
		c.t.Errorf("evicted %q, expected %q", actual, expected)
	}
}
