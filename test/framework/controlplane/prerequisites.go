package controlplane

import (
	"context"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/apis/scheduling"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func (c *Cluster) ensurePrerequisites(ctx context.Context, obj runtime.Object) error {
	accessor, err := meta.Accessor(obj)
	if err != nil {
		return err
	}
	if namespace := accessor.GetNamespace(); namespace != "" {
		if err := c.ensureNamespace(ctx, namespace); err != nil {
			return err
		}
	}
	if template := builders.GetPodTemplate(obj); template != nil {
		return c.ensurePriorityClass(ctx, &template.Spec)
	}
	switch obj := obj.(type) {
	case *v1.Pod:
		return c.ensurePriorityClass(ctx, &obj.Spec)
	case *schedulingv1beta1.PodGroup:
		return c.ensurePriorityClass(ctx, &v1.PodSpec{PriorityClassName: obj.Spec.PriorityClassName, Priority: obj.Spec.Priority})
	default:
		return nil
	}
}

func (c *Cluster) ensureNamespace(ctx context.Context, name string) error {
	return c.ensure("namespace "+name, func() error {
		_, err := c.Client.CoreV1().Namespaces().Create(ctx, &v1.Namespace{Name: name}, metav1.CreateOptions{})
		return ignoreExists(err)
	})
}

func (c *Cluster) ensurePriorityClass(ctx context.Context, spec *v1.PodSpec) error {
	class := builders.GetPriorityClass(spec)
	if class == nil {
		return nil
	}
	return c.ensure("priority class "+class.Name, func() error {
		if !strings.HasPrefix(class.Name, scheduling.SystemPriorityClassPrefix) {
			_, err := c.Client.SchedulingV1().PriorityClasses().Create(ctx, class, metav1.CreateOptions{})
			if ignoreExists(err) != nil {
				return err
			}
		}
		// Admission reads classes from a cache; a dry run shows when it has this one.
		probe := builders.Pod("priority-class-probe").PriorityClass(class).Obj()
		return Wait(ctx, "admission to know it", func(ctx context.Context) error {
			_, err := c.Client.CoreV1().Pods(probe.Namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		})
	})
}

// ensure calls create, which must be idempotent, unless that has succeeded before.
func (c *Cluster) ensure(what string, create func() error) error {
	if _, done := c.prerequisites.Load(what); done {
		return nil
	}
	if err := create(); err != nil {
		return fmt.Errorf("creating %s: %w", what, err)
	}
	c.prerequisites.Store(what, true)
	return nil
}

func ignoreExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
