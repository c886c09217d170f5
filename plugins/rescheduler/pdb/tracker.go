package pdb

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/utils/clock"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// Tracker follows the PDBs of a cluster and their pods. It is safe for concurrent use.
type Tracker struct {
	pods       corelisters.PodLister
	clock      clock.PassiveClock
	onIncrease func(types.NamespacedName)
	synced     func() bool

	selectorGeneration atomic.Int64

	mu        sync.Mutex
	budgets   map[types.NamespacedName]*Budget
	index     index
	uncounted sets.Set[*Budget]
}

// NewTracker registers with a factory that has not been started yet. onIncrease
// is called, under the Tracker's lock, when a PDB may allow an eviction that it did not before. It may be nil.
func NewTracker(factory informers.SharedInformerFactory, clock clock.PassiveClock, onIncrease func(types.NamespacedName)) (*Tracker, error) {
	if onIncrease == nil {
		onIncrease = func(types.NamespacedName) {}
	}
	pods := factory.Core().V1().Pods()
	t := &Tracker{
		pods:       pods.Lister(),
		clock:      clock,
		onIncrease: onIncrease,
		budgets:    map[types.NamespacedName]*Budget{},
		index:      index{},
		uncounted:  sets.New[*Budget](),
	}
	budgetHandler, budgetErr := factory.Policy().V1().PodDisruptionBudgets().Informer().AddEventHandler(upstream.NewEventHandler(t.onPDBChanged))
	podHandler, podErr := pods.Informer().AddEventHandler(upstream.NewEventHandler(t.onPodChanged))
	if err := errors.Join(budgetErr, podErr); err != nil {
		return nil, fmt.Errorf("watching PodDisruptionBudgets and their pods: %w", err)
	}
	t.synced = func() bool { return budgetHandler.HasSynced() && podHandler.HasSynced() }
	return t, nil
}

// HasSynced reports whether every PDB and pod that existed at the start is known.
func (t *Tracker) HasSynced() bool {
	return t.synced()
}

// SelectorGeneration changes whenever MatchingPDBs may give another result for some pod.
func (t *Tracker) SelectorGeneration() int64 {
	return t.selectorGeneration.Load()
}

// MatchingPDBs lists the PDBs that select a pod, sorted by name.
func (t *Tracker) MatchingPDBs(pod *v1.Pod) []*Budget {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.index.findMatching(pod)
}

func (t *Tracker) onPDBChanged(old, object *policyv1.PodDisruptionBudget) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if object == nil {
		t.remove(types.NamespacedName{Namespace: old.Namespace, Name: old.Name})
		return
	}
	name := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
	b := t.budgets[name]
	if b == nil || !equality.Semantic.DeepEqual(b.object.Spec.Selector, object.Spec.Selector) {
		t.remove(name)
		b = t.add(name, object)
	}
	// A pod that turns unready may become evictable while disruptionsAllowed stays the same.
	healthyDecreased := object.Status.CurrentHealthy < b.object.Status.CurrentHealthy && b.unhealthyEvictionAllowed.Load()
	scaledDown := object.Status.ExpectedPods < b.object.Status.ExpectedPods
	b.object, b.deniedUntil = object, time.Time{}
	t.publish(b)
	if healthyDecreased || scaledDown {
		t.onIncrease(name)
	}
}

func (t *Tracker) onPodChanged(old, pod *v1.Pod) {
	if old != nil && pod != nil && GetHealth(old) == GetHealth(pod) && maps.Equal(old.Labels, pod.Labels) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var changed []*Budget
	if old != nil {
		changed = t.index.findMatching(old)
		for _, b := range changed {
			delete(b.readyPods, old.Name)
			if pod == nil || pod.DeletionTimestamp != nil {
				delete(b.reserved, old.UID)
			}
		}
	}
	if pod != nil && GetHealth(pod) == Ready {
		for _, b := range t.index.findMatching(pod) {
			if b.readyPods != nil {
				b.readyPods.Insert(pod.Name)
				changed = append(changed, b)
			}
		}
	}
	for _, b := range changed {
		t.publish(b)
	}
}

func (t *Tracker) add(name types.NamespacedName, object *policyv1.PodDisruptionBudget) *Budget {
	selector, err := metav1.LabelSelectorAsSelector(object.Spec.Selector)
	if err != nil {
		// The Eviction API skips such a PDB too.
		selector = labels.Nothing()
	}
	b := &Budget{NamespacedName: name, object: object, selector: selector, reserved: map[types.UID]*reservedPod{}}
	t.budgets[name] = b
	t.index.add(b)
	t.uncounted.Insert(b)
	t.selectorGeneration.Add(1)
	return b
}

func (t *Tracker) remove(name types.NamespacedName) {
	b := t.budgets[name]
	if b == nil {
		return
	}
	delete(t.budgets, name)
	t.index.remove(b)
	t.uncounted.Delete(b)
	t.selectorGeneration.Add(1)
	t.onIncrease(name)
}

func (t *Tracker) publish(b *Budget) {
	if b.recalculate() {
		t.onIncrease(b.NamespacedName)
	}
}
