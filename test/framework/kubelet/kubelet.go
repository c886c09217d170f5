// Package kubelet simulates the kubelets of all nodes of a test cluster.
//
// It admits or rejects bound pods, reports their status and terminates them.
// The tests in test/integration/kubelet compare it with upstream's kubelet. It does not
// resize pods, restart containers, follow readiness gates or evict under pressure.
//
// A pod that is created with spec.nodeName represents one that was admitted
// before its node got any taint or condition, so that a test can fill such a
// node. On an unreachable node (Ready is Unknown) pods never finish terminating.
package kubelet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/kubelet/lifecycle"
)

// IgnoreNodeAnnotation marks a node that has its own kubelet process.
const IgnoreNodeAnnotation = "test.kube-rescheduler.dev/hollow-kubelet"

const workerCount = 16

// Kubelet serves every node. Each node is synced by one worker at a time.
type Kubelet struct {
	client kubernetes.Interface
	pods   cache.Indexer
	nodes  corelisters.NodeLister
	queue  workqueue.TypedRateLimitingInterface[string]

	rejectionPredicate atomic.Pointer[func(*v1.Pod) bool]
	skipFitCheck       atomic.Bool

	// statesByNode maps a node name to its map[types.UID]*podState.
	statesByNode sync.Map
	// disruptionConditions maps a pod UID to the *v1.PodCondition DisruptionTarget that the pod had at its deletion.
	disruptionConditions sync.Map
}

// podState holds the state that the informer cache may not include yet.
type podState struct {
	// admission is nil until the pod is admitted or rejected.
	admission         *lifecycle.PodAdmitResult
	admissionReported bool
	runningSince      time.Time
	readinessReported bool
	// setPreemptedStatus is non-nil if the pod was preempted to admit a critical pod.
	setPreemptedStatus func(*v1.PodStatus)
	terminatingSince   time.Time
	// terminal is set when the phase Succeeded or Failed has been written.
	terminal bool
	deleted  bool
}

type trackedPod struct {
	*v1.Pod
	*podState
}

// New returns a Kubelet that reads from factory, which the caller starts.
func New(client kubernetes.Interface, factory informers.SharedInformerFactory) (*Kubelet, error) {
	pods, nodes := factory.Core().V1().Pods().Informer(), factory.Core().V1().Nodes()
	if err := controller.AddPodNodeNameIndexer(pods); err != nil {
		return nil, fmt.Errorf("indexing pods by node: %w", err)
	}
	k := &Kubelet{
		client: client,
		pods:   pods.GetIndexer(),
		nodes:  nodes.Lister(),
		queue: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[string](5*time.Millisecond, time.Second)),
	}
	handler := cache.ResourceEventHandlerFuncs{
		AddFunc: k.enqueueNode,
		UpdateFunc: func(oldObj, obj any) {
			k.recordDisruptionCondition(oldObj, obj)
			k.enqueueNode(obj)
		},
		DeleteFunc: k.forgetDisruptionCondition,
	}
	_, podsErr := pods.AddEventHandler(handler)
	_, nodesErr := nodes.Informer().AddEventHandler(handler)
	return k, errors.Join(podsErr, nodesErr)
}

// RejectPods makes the kubelet reject every new pod for which predicate returns true.
func (k *Kubelet) RejectPods(predicate func(*v1.Pod) bool) { k.rejectionPredicate.Store(&predicate) }

// SkipFitCheck makes the kubelet admit pods that do not fit, for tests of
// profiles that overcommit nodes.
func (k *Kubelet) SkipFitCheck() { k.skipFitCheck.Store(true) }

// CheckFit undoes SkipFitCheck.
func (k *Kubelet) CheckFit() { k.skipFitCheck.Store(false) }

// Run blocks until ctx is canceled.
func (k *Kubelet) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for range workerCount {
		wg.Go(func() {
			for k.syncNextNode(ctx) {
			}
		})
	}
	<-ctx.Done()
	k.queue.ShutDown()
	wg.Wait()
}

func (k *Kubelet) enqueueNode(obj any) {
	switch obj := obj.(type) {
	case *v1.Node:
		k.queue.Add(obj.Name)
	case *v1.Pod:
		if obj.Spec.NodeName != "" && (obj.Status.Phase == v1.PodPending || obj.DeletionTimestamp != nil) {
			k.queue.Add(obj.Spec.NodeName)
		}
	}
}

func (k *Kubelet) syncNextNode(ctx context.Context) bool {
	name, shutDown := k.queue.Get()
	if shutDown {
		return false
	}
	defer k.queue.Done(name)
	if err := k.syncNode(ctx, name); err != nil {
		k.queue.AddRateLimited(name)
	} else {
		k.queue.Forget(name)
	}
	return true
}

func (k *Kubelet) syncNode(ctx context.Context, nodeName string) error {
	node, err := k.nodes.Get(nodeName)
	if apierrors.IsNotFound(err) {
		return nil // The node's add event enqueues it again.
	} else if err != nil {
		return err
	}
	if metav1.HasAnnotation(node.ObjectMeta, IgnoreNodeAnnotation) {
		return nil
	}
	pods, err := k.listPods(nodeName)
	if err != nil {
		return err
	}
	return errors.Join(k.admitPods(ctx, node, pods), k.syncRunningPods(ctx, pods), k.syncTerminatingPods(ctx, node, pods))
}

// listPods joins the node's cached pods with their states, and drops the states of deleted pods.
func (k *Kubelet) listPods(nodeName string) ([]trackedPod, error) {
	cached, err := k.pods.ByIndex(controller.PodNodeNameKeyIndex, nodeName)
	if err != nil {
		return nil, err
	}
	stored, _ := k.statesByNode.Load(nodeName)
	previous, _ := stored.(map[types.UID]*podState)
	current := make(map[types.UID]*podState, len(cached))
	pods := make([]trackedPod, len(cached))
	for i, obj := range cached {
		pod := obj.(*v1.Pod)
		state := previous[pod.UID]
		if state == nil {
			state = &podState{}
		}
		current[pod.UID] = state
		pods[i] = trackedPod{pod, state}
	}
	k.statesByNode.Store(nodeName, current)
	return pods, nil
}

// checkDeadline reports whether deadline has passed. If not, it requeues the pod's node for that time.
func (k *Kubelet) checkDeadline(pod trackedPod, deadline time.Time) bool {
	remaining := time.Until(deadline)
	if remaining > 0 {
		k.queue.AddAfter(pod.Spec.NodeName, remaining)
	}
	return remaining <= 0
}
