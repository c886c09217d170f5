// Package fakecluster runs the real scheduler framework, with its default plugins, on
// a cluster that exists only in memory. It is for unit tests, property tests and
// benchmarks, which need a fake clock, or more or larger clusters than an API server holds.
package fakecluster

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/nominatedfirst"
)

// DefaultPreemptionProfile is the configuration that opts out of Rescheduler.
const DefaultPreemptionProfile = "profiles: [{plugins: {multiPoint: {disabled: [{name: Rescheduler}]}}}]"

// Options configures a cluster.
type Options struct {
	// Config is a KubeSchedulerConfiguration in YAML, without apiVersion and kind.
	Config string
	// Factory builds the Rescheduler plugin.
	Factory frameworkruntime.PluginFactory
	// Plugins are registered by their names, for Config to enable.
	Plugins []fwk.Plugin
	// Objects exist from the start.
	Objects []apiruntime.Object
	// StatefulAPI makes the scheduler's writes take effect: a bound pod runs, and a deleted
	// or evicted pod is removed at once. Without it, writes succeed and change nothing.
	StatefulAPI bool
	// SchedulingLoop runs the scheduler. Without it, the caller runs each cycle.
	SchedulingLoop bool
}

// Cluster is a scheduler and its API.
type Cluster struct {
	*API
	Scheduler *scheduler.Scheduler
	// Profile is the first profile.
	Profile framework.Framework
	// Snapshot belongs to the scheduling loop, if that runs.
	Snapshot *cache.Snapshot

	loop sync.WaitGroup
}

// Start is StartWith for a stateless API and no scheduling loop.
func Start(ctx context.Context, configuration string, factory frameworkruntime.PluginFactory, objects ...apiruntime.Object) (*Cluster, error) {
	return StartWith(ctx, Options{Config: configuration, Factory: factory, Objects: objects})
}

// StartWith returns a cluster whose caches have synced. It runs until ctx ends.
func StartWith(ctx context.Context, options Options) (*Cluster, error) {
	config.Register()
	const header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
	decoded, _, err := scheme.Codecs.UniversalDecoder().Decode([]byte(header+options.Config), nil, nil)
	if err != nil {
		return nil, fmt.Errorf("decoding Options.Config: %w", err)
	}
	cfg := decoded.(*schedulerconfig.KubeSchedulerConfiguration)
	registry := frameworkruntime.Registry{config.PluginName: options.Factory, nominatedfirst.Name: nominatedfirst.New}
	for _, plugin := range options.Plugins {
		registry[plugin.Name()] = func(context.Context, apiruntime.Object, fwk.Handle) (fwk.Plugin, error) { return plugin, nil }
	}

	c := &Cluster{API: newAPI(options), Snapshot: cache.NewEmptySnapshot()}
	informers := scheduler.NewInformerFactory(c.API, 0, nil)
	c.Scheduler, err = scheduler.New(ctx, c.API, informers, nil,
		func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithProfiles(cfg.Profiles...),
		scheduler.WithExtenders(cfg.Extenders...),
		scheduler.WithPodMaxBackoffSeconds(cfg.PodMaxBackoffSeconds),
		scheduler.WithNodeInfoSnapshot(c.Snapshot),
		scheduler.WithFrameworkOutOfTreeRegistry(registry))
	if err != nil {
		return nil, err
	}
	c.Profile = c.Scheduler.Profiles[cfg.Profiles[0].SchedulerName]
	informers.Start(ctx.Done())
	informers.WaitForCacheSync(ctx.Done())
	if err := c.Scheduler.WaitForHandlersSync(ctx); err != nil {
		return nil, err
	}
	if options.SchedulingLoop {
		c.loop.Go(func() { c.Scheduler.Run(ctx) })
	}
	return c, nil
}

// WaitForShutdown returns when the scheduling loop has stopped, after the end of StartWith's context.
func (c *Cluster) WaitForShutdown() { c.loop.Wait() }

// Sync returns once the scheduler has handled every change to pods and nodes,
// and the snapshot shows them. Do not use it with Options.SchedulingLoop.
func (c *Cluster) Sync(ctx context.Context) error {
	spinUntil := func(done func() bool) {
		for !done() && ctx.Err() == nil {
			runtime.Gosched()
		}
	}
	// Events are handled in order, so a marker shows that those before it were.
	marker := metav1.ObjectMeta{Namespace: "fakecluster", Name: "marker", UID: "marker"}
	if c.nodesChanged.Swap(false) {
		node := &v1.Node{Name: marker.Name}
		isCached := func() bool {
			info, err := c.Scheduler.Cache.GetNode(node.Name)
			return err == nil && info.Node() != nil
		}
		c.Add(node)
		spinUntil(isCached)
		c.Delete(node)
		spinUntil(func() bool { return !isCached() })
		c.nodesChanged.Store(false)
	}
	pod := &v1.Pod{ObjectMeta: marker, Spec: v1.PodSpec{NodeName: "nonexistent"}}
	isCached := func() bool { _, err := c.Scheduler.Cache.GetPod(pod); return err == nil }
	c.Add(pod)
	spinUntil(isCached)
	c.Delete(pod)
	spinUntil(func() bool { return !isCached() })
	return errors.Join(ctx.Err(), c.Scheduler.Cache.UpdateSnapshot(klog.FromContext(ctx), c.Snapshot))
}
