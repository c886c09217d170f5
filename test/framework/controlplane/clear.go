package controlplane

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Clear makes the cluster fit for another test: it removes all workloads,
// pods, PDBs, volumes, events, nodes and RuntimeClasses, and resets the
// Recorder and the kubelet. Objects of other kinds stay.
func (c *Cluster) Clear(ctx context.Context) error {
	core := c.Client.CoreV1()
	namespaces, err := core.Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	collections := []collection{core.Nodes(), core.PersistentVolumes(), c.Client.NodeV1().RuntimeClasses()}
	for _, ns := range namespaces.Items {
		apps := c.Client.AppsV1()
		collections = append(collections, apps.Deployments(ns.Name), apps.ReplicaSets(ns.Name), apps.StatefulSets(ns.Name),
			apps.DaemonSets(ns.Name), apps.ControllerRevisions(ns.Name), c.Client.BatchV1().Jobs(ns.Name), c.Client.PolicyV1().PodDisruptionBudgets(ns.Name),
			core.Pods(ns.Name), core.PersistentVolumeClaims(ns.Name), core.Events(ns.Name))
	}
	// The default policy for a Job, Orphan, would leave the Job until the garbage collector has run.
	options := metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	// A controller may replace a pod before it observes the deletion of its workload.
	err = Wait(ctx, "all pods to be gone", func(ctx context.Context) error {
		for _, objs := range collections {
			if err := objs.DeleteCollection(ctx, options, metav1.ListOptions{}); err != nil {
				return err
			}
		}
		if err := c.Recorder.Sync(ctx); err != nil {
			return err
		}
		if left := len(c.Recorder.Pods()); left > 0 {
			return fmt.Errorf("%d are left", left)
		}
		return nil
	})
	c.Recorder.reset()
	c.Kubelet.RejectPods(func(*v1.Pod) bool { return false })
	c.Kubelet.CheckFit()
	return err
}

type collection interface {
	DeleteCollection(context.Context, metav1.DeleteOptions, metav1.ListOptions) error
}
