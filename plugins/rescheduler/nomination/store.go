// Package nomination makes nominated pods count beyond their own node and their own scheduler.
//
// kube-scheduler adds a nominated pod only to the node that it is filtering, and
// only for plugins that did not skip the cycle. Zone-wide constraints thus miss
// it, and its anti-affinity keeps no pod without affinity terms away.
package nomination

import (
	"fmt"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/clock"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// nomination is a pending pod and its nominated node.
type nomination struct {
	info     fwk.PodInfo
	node     string
	priority int32
	seenAt   time.Time
	// foreign marks a pod of another process.
	foreign bool
}

// Store holds the nominations of other schedulers, and of all profiles that run the Filter,
// which the framework can only list node by node. It is safe for concurrent use.
type Store struct {
	clock   clock.PassiveClock
	onEnded func()

	mu sync.RWMutex
	// isFiltered has a key for each scheduler name of this process.
	isFiltered map[string]bool
	byPod      map[types.UID]nomination
	// victimsDue is the latest deletion time of each node's preempted and evicted pods.
	victimsDue map[string]time.Time
}

// NewStore registers with a factory that has not been started yet. onEnded is called,
// under the Store's lock, when the end of a nomination may make another pod feasible. It may be nil.
func NewStore(factory informers.SharedInformerFactory, clock clock.PassiveClock, onEnded func()) (*Store, error) {
	s := &Store{clock: clock, onEnded: onEnded, isFiltered: map[string]bool{}, byPod: map[types.UID]nomination{}, victimsDue: map[string]time.Time{}}
	if _, err := factory.Core().V1().Pods().Informer().AddEventHandler(upstream.NewEventHandler(s.onPodChanged)); err != nil {
		return nil, fmt.Errorf("watching nominated pods: %w", err)
	}
	return s, nil
}

// RegisterProfile declares a scheduler name of this process, and whether its pods are known to pass through the Filter.
func (s *Store) RegisterProfile(schedulerName string, isFiltered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isFiltered[schedulerName] = s.isFiltered[schedulerName] || isFiltered
}

// IsFiltered reports whether pod, and so its replacement, passes through the Filter.
func (s *Store) IsFiltered(pod *v1.Pod) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.isFiltered[pod.Spec.SchedulerName]
}

func (s *Store) onPodChanged(old, pod *v1.Pod) {
	if pod != nil && pod.DeletionTimestamp != nil {
		s.observeTermination(pod)
	}
	switch {
	case old != nil && old.Spec.NodeName != "":
	case pod == nil:
		s.Set(old, "")
	case pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil:
		s.Set(pod, "")
	case old == nil && pod.Status.NominatedNodeName != "" || old != nil && old.Status.NominatedNodeName != pod.Status.NominatedNodeName:
		// Other updates may predate the status patch for a Set by PostFilter.
		s.Set(pod, pod.Status.NominatedNodeName)
	}
}

func (s *Store) observeTermination(pod *v1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, disrupted := podutil.GetPodCondition(&pod.Status, v1.DisruptionTarget)
	if disrupted != nil && pod.DeletionTimestamp.After(s.victimsDue[pod.Spec.NodeName]) {
		s.victimsDue[pod.Spec.NodeName] = pod.DeletionTimestamp.Time
	}
}

// Set records that pod is nominated to node, or to none if node is "".
func (s *Store) Set(pod *v1.Pod, node string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	previous, existed := s.byPod[pod.UID]
	delete(s.byPod, pod.UID)
	isFiltered, isOwn := s.isFiltered[pod.Spec.SchedulerName]
	// PostFilter never revalidates the nomination of a pod that is gated or cannot preempt.
	if node != "" && pod.Spec.NodeName == "" && (isFiltered || !isOwn) &&
		len(pod.Spec.SchedulingGates) == 0 && policy.CheckEligibility(pod) == "" {
		// Terms that do not parse are omitted. InterPodAffinity reports them.
		info, _ := framework.NewPodInfo(pod)
		s.byPod[pod.UID] = nomination{info: info, node: node, priority: corev1helpers.PodPriority(pod), seenAt: s.clock.Now(), foreign: !isOwn}
	}
	// A pod that is bound to its nominated node blocks the same pods as before, except by its topology spread.
	boundAsNominated := pod.Spec.NodeName == previous.node && !slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, isHardConstraint)
	if existed && previous.node != node && !boundAsNominated && s.onEnded != nil {
		s.onEnded()
	}
}

// GetNode returns the node that a pod is nominated to, or "".
func (s *Store) GetNode(pod types.UID) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byPod[pod].node
}

// IsReservedForPeer reports whether another pod of at least pod's priority is nominated to node.
func (s *Store) IsReservedForPeer(pod *v1.Pod, node string) bool {
	return len(s.listPreceding(pod, func(n nomination) bool { return n.node == node })) > 0
}

// Len counts the nominations.
func (s *Store) Len() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.byPod)
}

// listPreceding returns the nominations that match and that pod must yield to: those
// of at least its priority. Upstream places the members of one pod group together.
func (s *Store) listPreceding(pod *v1.Pod, matches func(nomination) bool) (preceding []nomination) {
	priority, group := corev1helpers.PodPriority(pod), pod.Spec.SchedulingGroup
	s.mu.RLock()
	defer s.mu.RUnlock()
	for uid, n := range s.byPod {
		if n.priority < priority || uid == pod.UID || !matches(n) {
			continue
		}
		other := n.info.GetPod()
		if group == nil || other.Namespace != pod.Namespace || !equality.Semantic.DeepEqual(group, other.Spec.SchedulingGroup) {
			preceding = append(preceding, n)
		}
	}
	return preceding
}
