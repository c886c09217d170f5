package controlplane

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/scale"
	"k8s.io/kubernetes/pkg/controller/disruption"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/tainteviction"
)

const controllerWorkers = 4

// StartDisruptionController runs upstream's controller of PodDisruptionBudgets.
// Each status that it writes reaches the API server after the lag.
func (c *Cluster) StartDisruptionController(ctx context.Context, lag time.Duration) error {
	config := c.AdminConfig()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return slowStatusWrites{next, lag} })
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	discovery := client.Discovery()
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(discovery))
	scales := scale.New(client.CoreV1().RESTClient(), mapper, dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(discovery))

	c.hasDisruptionController.Store(true)
	return c.runController(ctx, func(ctx context.Context) (func(context.Context), error) {
		core, apps := c.informers.Core().V1(), c.informers.Apps().V1()
		controller := disruption.NewDisruptionController(ctx,
			core.Pods(), c.informers.Policy().V1().PodDisruptionBudgets(), core.ReplicationControllers(),
			apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(), client, mapper, scales, discovery)
		return func(ctx context.Context) { controller.Run(ctx, controllerWorkers) }, nil
	})
}

// StartReplicaSetController runs upstream's controller of ReplicaSets.
func (c *Cluster) StartReplicaSetController(ctx context.Context) error {
	return c.runController(ctx, func(ctx context.Context) (func(context.Context), error) {
		controller := replicaset.NewReplicaSetController(ctx,
			c.informers.Apps().V1().ReplicaSets(), c.informers.Core().V1().Pods(), c.Client, replicaset.BurstReplicas)
		return func(ctx context.Context) { controller.Run(ctx, controllerWorkers) }, nil
	})
}

// StartTaintEvictionController runs upstream's controller that enforces NoExecute taints.
func (c *Cluster) StartTaintEvictionController(ctx context.Context) error {
	return c.runController(ctx, func(ctx context.Context) (func(context.Context), error) {
		// The index of pods by node that it needs is there for the kubelet.
		core := c.informers.Core().V1()
		controller, err := tainteviction.New(ctx, c.Client, core.Pods(), core.Nodes(), "taint-eviction-controller")
		if err != nil {
			return nil, err
		}
		return controller.Run, nil
	})
}

// runController builds a controller, fills the caches that it asked for, and
// runs it until the cluster stops.
func (c *Cluster) runController(ctx context.Context, build func(context.Context) (run func(context.Context), err error)) error {
	lifetime, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	c.onStop(func() {
		cancel()
		running.Wait()
	})
	run, err := build(lifetime)
	if err != nil {
		return err
	}
	c.informers.Start(lifetime.Done())
	running.Go(func() { run(lifetime) })
	c.informers.WaitForCacheSync(ctx.Done())
	return ctx.Err()
}

type slowStatusWrites struct {
	next http.RoundTripper
	lag  time.Duration
}

func (s slowStatusWrites) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet && strings.HasSuffix(req.URL.Path, "/status") {
		select {
		case <-time.After(s.lag):
		case <-req.Context().Done():
		}
	}
	return s.next.RoundTrip(req)
}
