package controlplane

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/controller-manager/pkg/informerfactory"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/statefulset"
)

// discoveryPeriod is the interval at which kube-controller-manager's garbage collector looks for new resources.
const discoveryPeriod = 30 * time.Second

// StartWorkloadControllers runs upstream's Deployment, ReplicaSet, StatefulSet,
// DaemonSet, Job, disruption and garbage collection controllers. It replaces
// StartReplicaSetController and StartDisruptionController. The garbage collector
// deletes pods whose owner does not exist, such as those built with OwnedBy.
func (c *Cluster) StartWorkloadControllers(ctx context.Context) error {
	if err := c.StartReplicaSetController(ctx); err != nil {
		return fmt.Errorf("starting the ReplicaSet controller: %w", err)
	}
	if err := c.StartDisruptionController(ctx, 0); err != nil {
		return fmt.Errorf("starting the disruption controller: %w", err)
	}
	if err := c.runController(ctx, c.buildWorkloadControllers); err != nil {
		return fmt.Errorf("starting the workload controllers: %w", err)
	}
	if err := c.startGarbageCollector(ctx); err != nil {
		return fmt.Errorf("starting the garbage collector: %w", err)
	}
	return nil
}

func (c *Cluster) buildWorkloadControllers(ctx context.Context) (func(context.Context), error) {
	core, apps := c.informers.Core().V1(), c.informers.Apps().V1()
	deployments, deploymentErr := deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), core.Pods(), c.Client)
	statefulSets := statefulset.NewStatefulSetController(ctx,
		core.Pods(), apps.StatefulSets(), core.PersistentVolumeClaims(), apps.ControllerRevisions(), c.Client)
	daemonSets, daemonSetErr := daemon.NewDaemonSetsController(ctx,
		apps.DaemonSets(), apps.ControllerRevisions(), core.Pods(), core.Nodes(), c.Client, flowcontrol.NewBackOff(time.Second, 15*time.Minute))
	// The nil informers are used only with the feature gate WorkloadWithJob.
	jobs, jobErr := job.NewController(ctx, c.Client, core.Pods(), c.informers.Batch().V1().Jobs(), nil, nil)
	if err := errors.Join(deploymentErr, daemonSetErr, jobErr); err != nil {
		return nil, err
	}
	return func(ctx context.Context) {
		var running sync.WaitGroup
		for _, run := range []func(context.Context, int){deployments.Run, statefulSets.Run, daemonSets.Run, jobs.Run} {
			running.Go(func() { run(ctx, controllerWorkers) })
		}
		running.Wait()
	}, nil
}

func (c *Cluster) startGarbageCollector(ctx context.Context) error {
	metadataClient, err := metadata.NewForConfig(c.AdminConfig())
	if err != nil {
		return err
	}
	// Sync resets the mapper, so the two must not share a discovery client.
	discoveryClient, err := discovery.NewDiscoveryClientForConfig(c.AdminConfig())
	if err != nil {
		return err
	}
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.Client.Discovery()))
	factory := informerfactory.NewInformerFactory(c.informers, metadatainformer.NewSharedInformerFactory(metadataClient, 0))
	informersStarted := make(chan struct{})
	close(informersStarted)

	var collector *garbagecollector.GarbageCollector
	err = c.runController(ctx, func(ctx context.Context) (_ func(context.Context), err error) {
		collector, err = garbagecollector.NewGarbageCollector(ctx,
			c.Client, metadataClient, mapper, garbagecollector.DefaultIgnoredResources(), factory, informersStarted)
		return func(ctx context.Context) {
			var running sync.WaitGroup
			running.Go(func() { collector.Sync(ctx, discoveryClient, discoveryPeriod) })
			collector.Run(ctx, controllerWorkers, discoveryPeriod)
			running.Wait()
		}, err
	})
	if err != nil {
		return err
	}
	return Wait(ctx, "its caches", func(ctx context.Context) error {
		if !collector.IsSynced(klog.FromContext(ctx)) {
			return errors.New("they are not synced")
		}
		return nil
	})
}
