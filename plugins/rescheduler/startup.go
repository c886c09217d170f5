package rescheduler

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"k8s.io/klog/v2"

	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/metrics"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/preflight"
)

const (
	resyncPeriod    = time.Second
	preflightPeriod = time.Minute
	// startupTimeout is how long the first attempt may block the scheduling
	// goroutine while the plugin starts. Later ones are rejected and retried.
	startupTimeout = 2 * time.Second
)

// maintainer starts the components and runs their periodic tasks, on a goroutine of its
// own: the factory must return while the API server is still down.
type maintainer struct {
	components    *components
	serverVersion string
	informers     []*optionalInformer
}

func (m *maintainer) run(ctx context.Context, podsSynced cache.InformerSynced) {
	c, logger := m.components, klog.FromContext(ctx)
	defer c.holds.Stop()
	if !cache.WaitForCacheSync(ctx.Done(), podsSynced, c.cluster.PDBs.HasSynced) {
		return
	}
	// The informers have started, so all profiles exist.
	if !cache.WaitForCacheSync(ctx.Done(), c.cluster.Workloads.HasSynced) {
		return
	}
	m.informers = c.listOptionalInformers(logger)
	for _, step := range []func(context.Context) error{m.restoreHistory, m.refreshPermissions, m.waitForOptionalInformers} {
		err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
			err := step(ctx)
			if err != nil && ctx.Err() == nil {
				logger.Error(err, "Preemption cannot start yet; retrying")
			}
			return err == nil, nil
		})
		if err != nil {
			return
		}
	}
	m.resync()
	m.checkVersionSkew(ctx)
	close(c.ready)
	go c.holds.Run(ctx)

	resyncs, preflights := c.clock.NewTicker(resyncPeriod), c.clock.NewTicker(preflightPeriod)
	defer resyncs.Stop()
	defer preflights.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-resyncs.C():
			m.resync()
		case <-preflights.C():
			m.checkVersionSkew(ctx)
			if err := m.refreshPermissions(ctx); err != nil {
				logger.Error(err, "Could not review the scheduler's permissions")
			}
		}
	}
}

func (m *maintainer) resync() {
	c := m.components
	c.cluster.PDBs.Resync()
	c.cluster.Nominations.Resync()
	c.history.Resync()
	metrics.HeldNodes.WithLabelValues().Set(float64(c.holds.CountHeldNodes()))
	metrics.TrackedObjects.WithLabelValues().Set(float64(c.countTrackedObjects()))
}

func (c *components) countTrackedObjects() int {
	return c.history.Len() + c.requeuer.Len() + c.cluster.Nominations.Len() + c.holds.Len()
}

// beginAttempt records that this replica leads, and reports whether plans may be made.
func (c *components) beginAttempt(ctx context.Context) (ready bool) {
	if !c.leading.Swap(true) {
		select {
		case <-c.ready:
		case <-ctx.Done():
		case <-time.After(startupTimeout):
		}
	}
	select {
	case <-c.ready:
		return true
	default:
		return false
	}
}

// restoreHistory also lists finished pods, which the scheduler's cache omits.
func (m *maintainer) restoreHistory(ctx context.Context) error {
	c := m.components
	list := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.api.CoreV1().Pods(metav1.NamespaceAll).List(ctx, options)
	})
	const selector = "status.phase!=Pending,status.phase!=Running"
	var finished []*v1.Pod
	err := list.EachListItem(ctx, metav1.ListOptions{FieldSelector: selector, ResourceVersion: "0"}, func(obj runtime.Object) error {
		if _, ok := history.ReadRecord(obj.(*v1.Pod)); ok {
			finished = append(finished, obj.(*v1.Pod).DeepCopy())
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("listing pods with the field selector %q: %w", selector, err)
	}
	c.history.Restore(func() []*v1.Pod {
		// Listing the cache cannot fail.
		cached, _ := c.pods.List(labels.Everything())
		return append(cached, finished...)
	})
	return nil
}

// refreshPermissions also starts the optional informers that are permitted.
func (m *maintainer) refreshPermissions(ctx context.Context) error {
	c := m.components
	if err := c.permissions.Refresh(ctx, c.api, c.holdNamespace); err != nil {
		return err
	}
	for _, permission := range preflight.ListPermissions(c.holdNamespace) {
		metrics.SetBool(metrics.MissingPermission.WithLabelValues(permission.Name), !c.permissions.Has(permission.Name))
	}
	for _, informer := range m.informers {
		if !c.permissions.Has(informer.permission) {
			continue
		}
		if err := informer.start(ctx); err != nil && informer.protects {
			return err
		} else if err != nil {
			klog.FromContext(ctx).Error(err, "Could not start an informer; retrying in a minute", "permission", informer.permission)
		}
	}
	return nil
}

// checkVersionSkew reports the API server's version at the start and after an upgrade.
func (m *maintainer) checkVersionSkew(ctx context.Context) {
	logger := klog.FromContext(ctx)
	server, err := kubeversion.ReadServer(ctx, m.components.api.Discovery())
	if err != nil {
		logger.Error(err, "Could not read the API server's version")
		return
	}
	if server.Description == m.serverVersion {
		return
	}
	m.serverVersion = server.Description
	build, emulated := kubeversion.GetBuild(), kubeversion.GetEmulated()
	logger.Info("Kubernetes versions", "build", build, "emulated", emulated.String(), "server", server.Description)
	outdated := !emulated.EqualTo(kubeversion.ChooseEmulated(server.Minor))
	if outdated {
		logger.Info("Restart the scheduler to emulate the API server's version, and remove --emulated-version if it is set")
	}
	metrics.SetBool(metrics.OutdatedEmulation.WithLabelValues(), outdated)
	err = kubeversion.CheckSkew(emulated, server.Minor)
	if err != nil {
		logger.Error(err, "Unsupported version skew")
	}
	metrics.UnsupportedSkew.Reset()
	metrics.SetBool(metrics.UnsupportedSkew.WithLabelValues(build, emulated.String(), server.Description), err != nil)
}
