package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
)

// Eviction is the removal of a pod, by anyone and by any means.
type Eviction struct {
	// Pod is the pod as last seen.
	Pod *v1.Pod
	// Time is when its removal was first seen.
	Time time.Time
}

// Recorder follows all pods through one watch, and keeps their evictions in
// order. The pods that it returns are shared and must not be changed.
type Recorder struct {
	client kubernetes.Interface

	mu        sync.Mutex
	pods      map[string]*v1.Pod
	seen      map[types.UID]*Eviction // Time is zero until the pod is evicted.
	evictions []*Eviction
	hooks     []func(Eviction)
}

func newRecorder(client kubernetes.Interface, factory informers.SharedInformerFactory) (*Recorder, error) {
	r := &Recorder{client: client, pods: map[string]*v1.Pod{}, seen: map[types.UID]*Eviction{}}
	_, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { r.observe(obj.(*v1.Pod), false) },
		UpdateFunc: func(oldObj, newObj any) {
			old, pod := oldObj.(*v1.Pod), newObj.(*v1.Pod)
			if old.UID != pod.UID { // Replaced while the watch was down.
				r.observe(old, true)
			}
			r.observe(pod, false)
		},
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			r.observe(obj.(*v1.Pod), true)
		},
	})
	return r, err
}

func (r *Recorder) observe(pod *v1.Pod, gone bool) {
	eviction, hooks := r.record(pod, gone)
	for _, hook := range hooks {
		hook(eviction)
	}
}

// record returns the hooks to call, if this is the first sight of an eviction.
func (r *Recorder) record(pod *v1.Pod, gone bool) (Eviction, []func(Eviction)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if gone {
		delete(r.pods, Key(pod))
	} else {
		r.pods[Key(pod)] = pod
	}
	entry := r.seen[pod.UID]
	if entry == nil {
		entry = &Eviction{}
		r.seen[pod.UID] = entry
	}
	entry.Pod = pod
	if _, isPlaceholder := hold.Parse(pod); isPlaceholder || !entry.Time.IsZero() || (!gone && pod.DeletionTimestamp == nil) {
		return Eviction{}, nil
	}
	entry.Time = time.Now()
	r.evictions = append(r.evictions, entry)
	return *entry, r.hooks
}

// OnEviction calls the hook at each later eviction. The Recorder is blocked
// meanwhile: in the hook, Pods shows that very moment, and waiting on a pod or
// calling Sync would never end.
func (r *Recorder) OnEviction(hook func(Eviction)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hooks = append(r.hooks, hook)
}

// Evictions returns the evictions seen so far, in order.
func (r *Recorder) Evictions() []Eviction {
	r.mu.Lock()
	defer r.mu.Unlock()
	evictions := make([]Eviction, len(r.evictions))
	for i, eviction := range r.evictions {
		evictions[i] = *eviction
	}
	return evictions
}

// Pod returns the pod with the Key, or nil.
func (r *Recorder) Pod(key string) *v1.Pod {
	namespace, name := SplitKey(key)
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pods[Key(&metav1.ObjectMeta{Namespace: namespace, Name: name})]
}

// Pods returns all pods that exist, sorted by Key.
func (r *Recorder) Pods() []*v1.Pod {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.pods), func(a, b *v1.Pod) int { return cmp.Compare(Key(a), Key(b)) })
}

// reset forgets the hooks and all that has been seen. No pod may exist.
func (r *Recorder) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.evictions, r.hooks = nil, nil
	clear(r.seen)
}

func (r *Recorder) getLastSeen(uid types.UID) *v1.Pod {
	r.mu.Lock()
	defer r.mu.Unlock()
	if entry := r.seen[uid]; entry != nil {
		return entry.Pod
	}
	return nil
}

// Sync waits until the Recorder has caught up with the API server.
func (r *Recorder) Sync(ctx context.Context) error {
	list, err := r.client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	listed := make(map[types.UID]bool, len(list.Items))
	for i := range list.Items {
		listed[list.Items[i].UID] = true
	}
	return Wait(ctx, "the watch on pods to catch up", func(context.Context) error {
		for i := range list.Items {
			pod := &list.Items[i]
			if seen := r.getLastSeen(pod.UID); seen == nil || isOlder(seen.ResourceVersion, pod.ResourceVersion) {
				return fmt.Errorf("it has not shown the last change to %s", Key(pod))
			}
		}
		for _, pod := range r.Pods() {
			if !listed[pod.UID] && isOlder(pod.ResourceVersion, list.ResourceVersion) {
				return fmt.Errorf("it has not shown the deletion of %s", Key(pod))
			}
		}
		return nil
	})
}

func isOlder(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}
