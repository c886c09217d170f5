package rescheduler

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/utils/clock"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/executor"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/holdcontroller"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/metrics"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/requeue"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/preflight"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// components are shared by all profiles of a scheduler, and by all its goroutines.
// Standbys run them too, so none writes to the API unless that is safe on any replica.
type components struct {
	clock      clock.WithTickerAndDelayedExecution
	api        kubernetes.Interface
	kubeConfig *rest.Config
	pods       corelisters.PodLister
	// schedulerNames is complete before the informers start.
	schedulerNames sets.Set[string]
	holdNamespace  string

	cluster     *planner.Cluster
	history     *history.Store
	holds       *holdcontroller.Controller
	requeuer    *requeue.Requeuer
	client      *executor.Client
	rateLimiter executor.RateLimiter
	permissions preflight.PermissionCache

	// ready is closed when plans may be made.
	ready chan struct{}
	// leading is set by the first PostFilter call. Plugins get no other sign of leadership.
	leading atomic.Bool
}

// NewFactory returns the plugin's factory for one scheduler.
func NewFactory() frameworkruntime.PluginFactory {
	return NewFactoryWithClock(clock.RealClock{})
}

// NewFactoryWithClock is NewFactory for tests and benchmarks that simulate time.
func NewFactoryWithClock(clock clock.WithTickerAndDelayedExecution) frameworkruntime.PluginFactory {
	var c *components
	return func(ctx context.Context, obj runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		args, err := config.Complete(obj)
		if err == nil && c == nil {
			c, err = newComponents(ctx, handle, clock, *args.HoldNamespace)
		}
		if err == nil && *args.HoldNamespace != c.holdNamespace {
			err = fmt.Errorf("holdNamespace is %q in profile %q and %q in another; all profiles must agree", *args.HoldNamespace, handle.ProfileName(), c.holdNamespace)
		}
		if err != nil {
			return nil, err
		}
		c.registerProfile(handle.ProfileName(), args)
		return newPlugin(ctx, c, handle, args)
	}
}

func newComponents(ctx context.Context, handle fwk.Handle, clock clock.WithTickerAndDelayedExecution, holdNamespace string) (*components, error) {
	metrics.Register()
	factory := handle.SharedInformerFactory()
	c := &components{
		clock:          clock,
		api:            handle.ClientSet(),
		kubeConfig:     handle.KubeConfig(),
		pods:           factory.Core().V1().Pods().Lister(),
		schedulerNames: sets.New[string](),
		holdNamespace:  holdNamespace,
		client:         executor.NewClient(handle.ClientSet()),
		ready:          make(chan struct{}),
	}
	// All profiles share one scheduling queue, so any handle can activate any pod.
	c.requeuer = requeue.New(clock, handle, c.pods)
	go c.requeuer.Run(ctx)

	var err error
	c.cluster, err = planner.NewCluster(factory, clock, planner.Callbacks{
		OnPDBIncreased: func(name types.NamespacedName) { c.requeuer.Notify(requeue.PDBTopic(name)) },
		OnNominationEnded: func() {
			c.requeuer.NotifyAfterCacheUpdate(requeue.TriggerTopic(reason.NominationEnded), requeue.AnyPriority)
		},
	})
	if err != nil {
		return nil, err
	}
	c.history = history.NewStore(clock, history.Options{
		OnWastedRound: func(pod *v1.Pod, podPaused, ownerPaused bool) {
			c.reportWastedRound(klog.FromContext(ctx), pod, podPaused, ownerPaused)
		},
		OnOwnerChanged:    func(owner types.UID) { c.requeuer.Notify(requeue.OwnerTopic(owner)) },
		IsReservedForPeer: c.cluster.Nominations.IsReservedForPeer,
	})
	c.holds, err = holdcontroller.New(factory, holdcontroller.Options{
		Client: c.api.CoreV1(), Clock: clock, Namespace: holdNamespace, SchedulerNames: c.schedulerNames,
		IsPermitted: func() bool { return c.permissions.Has(preflight.PermissionHold) },
	})
	if err != nil {
		return nil, err
	}
	podsSynced, err := c.addEventHandlers(ctx, factory)
	if err != nil {
		return nil, err
	}
	go (&maintainer{components: c}).run(ctx, podsSynced)
	return c, nil
}

func (c *components) registerProfile(profileName string, args *config.ReschedulerArgs) {
	for _, name := range append(args.Profile.SchedulerNames, profileName) {
		c.schedulerNames.Insert(name)
		c.cluster.Nominations.RegisterProfile(name, name == profileName && !args.IsPassive(name))
	}
	c.history.RegisterProfile(profileName, int(*args.MaxWastedRounds))
	if limit := args.MaxEvictionsPerMinute; limit != nil {
		c.rateLimiter.SetLimit(int(*limit))
	}
}

// reportWastedRound ignores standbys, which see the same rounds end, so that a sum over replicas is right.
func (c *components) reportWastedRound(logger klog.Logger, pod *v1.Pod, podPaused, ownerPaused bool) {
	if !c.leading.Load() {
		return
	}
	logger.V(2).Info("A round of eviction was wasted", "pod", klog.KObj(pod), "podPaused", podPaused, "controllerPaused", ownerPaused)
	metrics.WastedRounds.Inc()
	if podPaused {
		metrics.Pauses.Inc(metrics.ScopePod)
	}
	if ownerPaused {
		metrics.Pauses.Inc(metrics.ScopeController)
	}
}

func newPlugin(ctx context.Context, c *components, handle fwk.Handle, args *config.ReschedulerArgs) (*Plugin, error) {
	p := &Plugin{components: c, handle: handle, args: args}
	var plannerErr, filterErr, upstreamErr error
	p.planner, plannerErr = planner.New(c.cluster, handle, args)
	if args.IsPassive(handle.ProfileName()) {
		p.defaultPreemption, upstreamErr = upstream.NewDefaultPreemption(ctx, handle, args)
		return p, errors.Join(plannerErr, upstreamErr)
	}
	rateLimiter := &c.rateLimiter
	if args.Mode == config.ModeObserve {
		p.args, rateLimiter = withDefaultPreemptionRules(args), &executor.RateLimiter{}
	}
	p.executor = &executor.Executor{
		Handle: handle, Args: p.args, Async: upstream.GetFeatures().EnableAsyncPreemption,
		Clock: c.clock, Client: c.client, Pods: c.pods, PDBs: c.cluster.PDBs, History: c.history, Victims: c.cluster.Victims,
		Holds: c.holds, Permissions: &c.permissions, RateLimiter: rateLimiter, Requeuer: c.requeuer,
	}
	p.filter, filterErr = nomination.NewFilter(ctx, c.cluster.Nominations, handle)
	p.selector, upstreamErr = upstream.NewVictimSelector(ctx, handle, args)
	return p, errors.Join(plannerErr, filterErr, upstreamErr)
}
