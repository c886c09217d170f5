package controlplane

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

const concurrentCreates = 32

// The stages in which Create works. What a stage creates is settled before the next begins.
const (
	stageDefinitions = iota
	stageInfrastructure
	stageBoundPods
	stagePDBs
	stageWorkloads
	stages
)

// Create creates objects of any kind concurrently, with the namespaces and
// priority classes that they need. Pending pods and workloads come last, after
// bound pods run and, if the disruption controller is on, PDBs have a status.
func (c *Cluster) Create(ctx context.Context, sources ...builders.Source) error {
	var staged [stages][]runtime.Object
	for _, obj := range builders.Group(sources).Objects() {
		staged[getStage(obj)] = append(staged[getStage(obj)], obj)
	}
	for _, objs := range staged {
		if err := c.createStage(ctx, objs); err != nil {
			return err
		}
	}
	return nil
}

func getStage(obj runtime.Object) int {
	if builders.GetPodTemplate(obj) != nil {
		return stageWorkloads
	}
	switch obj := obj.(type) {
	case *v1.Namespace, *schedulingv1.PriorityClass:
		return stageDefinitions
	case *v1.Pod:
		if obj.Spec.NodeName != "" {
			return stageBoundPods
		}
		return stageWorkloads
	case *policyv1.PodDisruptionBudget:
		return stagePDBs
	default:
		return stageInfrastructure
	}
}

func (c *Cluster) createStage(ctx context.Context, objs []runtime.Object) error {
	for _, obj := range objs {
		if err := c.ensurePrerequisites(ctx, obj); err != nil {
			return err
		}
	}
	created := make([]runtime.Object, len(objs))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentCreates)
	for i, obj := range objs {
		group.Go(func() (err error) {
			created[i], err = c.createOne(groupCtx, obj)
			if err != nil {
				return fmt.Errorf("creating %T: %w", obj, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, obj := range objs {
		if err := c.waitUntilEffective(ctx, obj, created[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) createOne(ctx context.Context, obj runtime.Object) (runtime.Object, error) {
	// Pods and nodes come in thousands, and protobuf costs less.
	switch obj := obj.(type) {
	case *v1.Pod:
		return c.Client.CoreV1().Pods(obj.Namespace).Create(ctx, obj, metav1.CreateOptions{})
	case *v1.Node:
		return c.Client.CoreV1().Nodes().Create(ctx, obj, metav1.CreateOptions{})
	}
	kinds, _, err := scheme.Scheme.ObjectKinds(obj)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil, err
	}
	generic := &unstructured.Unstructured{Object: content}
	generic.SetGroupVersionKind(kinds[0])
	resource, _ := meta.UnsafeGuessKindToResource(kinds[0])
	return c.Dynamic.Resource(resource).Namespace(generic.GetNamespace()).Create(ctx, generic, metav1.CreateOptions{})
}

func (c *Cluster) waitUntilEffective(ctx context.Context, requested, created runtime.Object) error {
	switch requested := requested.(type) {
	case *v1.Pod:
		if requested.Spec.NodeName != "" {
			return c.waitForAdmission(ctx, created.(*v1.Pod))
		}
	case *policyv1.PodDisruptionBudget:
		if c.hasDisruptionController.Load() {
			return c.waitForPDB(ctx, requested.Namespace+"/"+requested.Name, func(int32) bool { return true })
		}
	}
	return nil
}

func (c *Cluster) waitForAdmission(ctx context.Context, created *v1.Pod) error {
	return Wait(ctx, "the kubelet to admit pod "+Key(created), func(context.Context) error {
		pod := c.Recorder.getLastSeen(created.UID)
		switch {
		case pod != nil && pod.Status.Phase == v1.PodFailed:
			return newFinalError(errors.New(pod.Status.Message))
		case pod == nil || (pod.Status.Phase == v1.PodPending && pod.DeletionTimestamp == nil):
			return fmt.Errorf("it is pending; does node %s exist?", created.Spec.NodeName)
		default:
			return nil
		}
	})
}
