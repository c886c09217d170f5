package rescheduler

import (
	"context"
	"fmt"
	"slices"
	"time"

	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulinginformers "k8s.io/client-go/informers/scheduling/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/preflight"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/workload"
)

// optionalSyncTimeout is how long an optional informer may take before that is logged.
const optionalSyncTimeout = 5 * time.Second

// optionalInformer starts once its permission is granted. In the shared factory,
// an informer that is denied would stop all scheduling.
type optionalInformer struct {
	permission string
	// protects is set if the objects can forbid an eviction, so that no plan is made without them.
	protects bool
	// create returns nil while the API server does not serve the resource.
	create  func() (cache.SharedIndexInformer, error)
	handler cache.ResourceEventHandler
	// synced is nil until the informer is started.
	synced cache.DoneChecker
}

func (c *components) listOptionalInformers(logger klog.Logger) []*optionalInformer {
	return []*optionalInformer{{
		permission: preflight.PermissionReadPriorityClasses,
		protects:   true,
		create: func() (cache.SharedIndexInformer, error) {
			return schedulinginformers.NewPriorityClassInformer(c.api, 0, nil), nil
		},
		handler: upstream.NewEventHandler(func(old, class *schedulingv1.PriorityClass) { c.onPriorityClassChanged(logger, old, class) }),
	}, {
		permission: preflight.PermissionReadJobs,
		create:     func() (cache.SharedIndexInformer, error) { return workload.NewJobInformer(c.api) },
		handler:    upstream.NewEventHandler(c.cluster.Workloads.OnJobChanged),
	}, {
		permission: preflight.PermissionReadPodGroups,
		create:     c.newPodGroupInformer,
		handler:    upstream.NewEventHandler(c.cluster.Workloads.OnPodGroupChanged),
	}}
}

func (c *components) newPodGroupInformer() (cache.SharedIndexInformer, error) {
	served, err := c.api.Discovery().ServerResourcesForGroupVersion(coscheduling.SchemeGroupVersion.String())
	if apierrors.IsNotFound(err) || err == nil && !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == "podgroups" }) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("discovering %s: %w", coscheduling.SchemeGroupVersion, err)
	}
	return workload.NewPodGroupInformer(c.kubeConfig)
}

// start does nothing if the informer runs already.
func (o *optionalInformer) start(ctx context.Context) error {
	if o.synced != nil {
		return nil
	}
	informer, err := o.create()
	if informer == nil || err != nil {
		return err
	}
	registration, err := informer.AddEventHandler(o.handler)
	if err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	o.synced = registration.HasSyncedChecker()
	return nil
}

func (m *maintainer) waitForOptionalInformers(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, optionalSyncTimeout)
	defer cancel()
	for _, o := range m.informers {
		if o.synced == nil || cache.IsDone(o.synced) || cache.WaitFor(ctx, "", o.synced) {
			continue
		}
		err := fmt.Errorf("no list arrived within %s, although the role permits %q", optionalSyncTimeout, o.permission)
		if o.protects {
			return err
		}
		klog.FromContext(ctx).Error(err, "Until it does, some pod groups are priced as single pods")
	}
	return nil
}
