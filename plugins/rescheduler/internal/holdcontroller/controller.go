// Package holdcontroller keeps one placeholder for each nominated preemptor and each
// other scheduler that could take its capacity, and removes the holds that have ended.
package holdcontroller

import (
	"context"
	"fmt"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"k8s.io/utils/keymutex"
)

const (
	resyncPeriod = 5 * time.Second
	// renewalsPerResync bounds the share of the client's request rate that renewals take.
	renewalsPerResync = 10
	workerCount       = 4
	lockCount         = 1024
)

// Options is what a Controller needs from its process.
type Options struct {
	Client corev1client.CoreV1Interface
	Clock  clock.WithTicker
	// Namespace is holdNamespace. If it is empty, nothing is placed.
	Namespace string
	// SchedulerNames are those that the process serves. It is complete before the informers start.
	SchedulerNames sets.Set[string]
	// IsPermitted reports whether the role may create and delete pods in Namespace.
	IsPermitted func() bool
}

// Request asks to reserve a preemptor's capacity on Node until Expires.
type Request struct {
	Preemptor *v1.Pod
	Node      string
	Expires   time.Time
	// Removed are the pods that free the capacity. Their schedulers will get replacements.
	Removed []*v1.Pod
}

// entry is a preemptor's last Request. Without a Node, its holds are released.
type entry struct {
	Request
	// placedAt is when Node was first requested.
	placedAt time.Time
	// denied is set once a placeholder was refused, which is not tried again for this Node.
	denied bool
	// renewalDue makes the next sync write every placeholder.
	renewalDue bool
}

// Controller is safe for concurrent use. Any replica may run one: without a
// Request, it removes only holds that have expired or whose preemptor is not pending.
type Controller struct {
	options Options
	pods    corelisters.PodLister
	queue   workqueue.TypedRateLimitingInterface[types.UID]
	// syncLocks serializes the requests for one preemptor, which workers and Place both make.
	syncLocks keymutex.KeyMutex
	// failingClasses holds the PriorityClass of each plan that gave up on its hold, until one is placed again.
	failingClasses sync.Map
	// probeLock admits one creation for those classes at a time, so that a slow webhook leaves workers for deletions.
	probeLock sync.Mutex
	// reportedCauses holds the keys that reportOnce has logged.
	reportedCauses sync.Map

	mu      sync.Mutex
	entries map[types.UID]*entry
	// placeholders holds the last known versions, by preemptor and name.
	placeholders map[types.UID]map[string]*v1.Pod
	pendingPods  sets.Set[types.UID]
	// schedulableCounts counts the pending pods without gates of each other scheduler.
	schedulableCounts map[string]int
	// lastBindings holds, by node, the pod that another scheduler last bound there, while it exists.
	lastBindings map[string]types.UID
	taints       map[string]taintedNode
}

// New registers with a factory that has not been started yet. The caller reports all pod events to ObservePod.
func New(factory informers.SharedInformerFactory, options Options) (*Controller, error) {
	c := &Controller{
		options:           options,
		pods:              factory.Core().V1().Pods().Lister(),
		queue:             workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[types.UID](time.Second, time.Minute)),
		syncLocks:         keymutex.NewHashed(lockCount),
		entries:           map[types.UID]*entry{},
		placeholders:      map[types.UID]map[string]*v1.Pod{},
		pendingPods:       sets.New[types.UID](),
		schedulableCounts: map[string]int{},
		lastBindings:      map[string]types.UID{},
		taints:            map[string]taintedNode{},
	}
	if err := factory.Core().V1().Nodes().Informer().SetTransform(c.observeNode); err != nil {
		return nil, fmt.Errorf("hiding hold taints from the node cache: %w", err)
	}
	return c, nil
}

// Place makes request's placeholders exist. It returns no error if they are denied, or if
// optional is set: only maxWastedRounds then limits evictions. After such a plan, later
// ones of its PriorityClass do not wait for their placeholders until one is placed again.
func (c *Controller) Place(ctx context.Context, request Request, optional bool) error {
	uid := request.Preemptor.UID
	if c.isFailing(request.Preemptor) {
		c.Update(request)
		return nil
	}
	c.store(request)
	err := c.sync(ctx, uid)
	if err != nil && optional {
		c.skipHold(ctx, request.Preemptor, err)
		c.queue.AddRateLimited(uid)
		return nil
	}
	return err
}

func (c *Controller) isFailing(preemptor *v1.Pod) bool {
	_, failing := c.failingClasses.Load(preemptor.Spec.PriorityClassName)
	return failing
}

// Update is Place in the background.
func (c *Controller) Update(request Request) {
	c.store(request)
	c.enqueue(request.Preemptor.UID)
}

// Release removes a preemptor's holds in the background.
func (c *Controller) Release(preemptor *v1.Pod) {
	c.mu.Lock()
	isKnown := c.entries[preemptor.UID] != nil || c.placeholders[preemptor.UID] != nil
	c.mu.Unlock()
	if isKnown {
		c.store(Request{Preemptor: preemptor})
		c.queue.Add(preemptor.UID)
	}
}

func (c *Controller) store(request Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[request.Preemptor.UID]; e != nil && e.Node == request.Node {
		e.Request = request
	} else {
		c.entries[request.Preemptor.UID] = &entry{Request: request, placedAt: c.options.Clock.Now()}
	}
}

// enqueue skips a preemptor whose sync is backing off.
func (c *Controller) enqueue(preemptor types.UID) {
	if c.queue.NumRequeues(preemptor) == 0 {
		c.queue.Add(preemptor)
	}
}

// Run syncs holds until ctx ends. ObservePod must have seen the initial list.
func (c *Controller) Run(ctx context.Context) {
	for range workerCount {
		go func() {
			for c.processNext(ctx) { //nolint:revive // The condition is the work.
			}
		}()
	}
	ticker := c.options.Clock.NewTicker(resyncPeriod)
	defer ticker.Stop()
	for {
		c.resync()
		c.removeStaleTaints(ctx)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C():
		}
	}
}

// Stop releases the Controller's goroutines, whether or not it ran.
func (c *Controller) Stop() {
	c.queue.ShutDown()
}

func (c *Controller) processNext(ctx context.Context) bool {
	uid, stopped := c.queue.Get()
	if stopped {
		return false
	}
	defer c.queue.Done(uid)
	if err := c.sync(ctx, uid); err != nil {
		c.reportOnce(ctx, "Could not write or delete a placeholder; retrying", err)
		c.queue.AddRateLimited(uid)
	} else {
		c.queue.Forget(uid)
	}
	return true
}

// resync finds expired holds, and renews a sample of the others in the map's random order.
func (c *Controller) resync() {
	c.mu.Lock()
	defer c.mu.Unlock()
	renewals := 0
	for uid, byName := range c.placeholders {
		if e := c.entries[uid]; e != nil && c.options.Clock.Since(e.placedAt) >= resyncPeriod && renewals+len(byName) <= renewalsPerResync {
			e.renewalDue = true
			renewals += len(byName)
		}
		c.enqueue(uid)
	}
}

// Len counts the preemptors that the Controller keeps state for.
func (c *Controller) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.entries) + len(c.placeholders)
}

// CountHeldNodes counts the nodes that are known to be held.
func (c *Controller) CountHeldNodes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	nodes := sets.KeySet(c.taints)
	for _, byName := range c.placeholders {
		for _, pod := range byName {
			nodes.Insert(pod.Status.NominatedNodeName)
		}
	}
	return nodes.Delete("").Len()
}
