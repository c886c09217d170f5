// Package workload follows which pods depend on each other: the members of all-or-nothing
// groups, and the Ready replicas of each controller.
package workload

import (
	"fmt"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// Store is safe for concurrent use. It follows the informer, so it can be slightly ahead of the snapshot or behind it.
type Store struct {
	podGroupKeys []string
	hasSynced    cache.InformerSynced

	mu          sync.Mutex
	groups      map[GroupKey]*Group
	readyCounts map[types.UID]int // by controller
	// limits holds what objects other than its pods say of a group, whether or not it has members.
	limits map[GroupKey]limit
	// namedCount counts the groups that are not Jobs.
	namedCount int
}

// NewStore registers with a factory that has not been started yet.
func NewStore(factory informers.SharedInformerFactory, podGroupKeys []string) (*Store, error) {
	s := &Store{podGroupKeys: podGroupKeys, groups: map[GroupKey]*Group{}, readyCounts: map[types.UID]int{}, limits: map[GroupKey]limit{}}
	registration, err := factory.Core().V1().Pods().Informer().AddEventHandler(upstream.NewEventHandler(s.onPodChanged))
	if err != nil {
		return nil, fmt.Errorf("watching the members of pod groups: %w", err)
	}
	s.hasSynced = registration.HasSynced
	return s, nil
}

func (s *Store) onPodChanged(old, pod *v1.Pod) {
	oldKeys, keys := s.GetGroupKeys(old), s.GetGroupKeys(pod)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.countReady(pod, 1)
	s.countReady(old, -1)
	s.moveMember(old, pod, oldKeys.Named, keys.Named)
	s.moveMember(old, pod, oldKeys.Job, keys.Job)
}

func (s *Store) moveMember(old, pod *v1.Pod, oldKey, key GroupKey) {
	if g := s.groups[oldKey]; g != nil && oldKey != key {
		delete(g.members, old.UID)
		g.version.Add(1)
		if len(g.members) == 0 {
			delete(s.groups, oldKey)
			s.countNamed(oldKey, -1)
		}
	}
	if key == (GroupKey{}) {
		return
	}
	g := s.groups[key]
	if g == nil {
		g = &Group{store: s, key: key, members: map[types.UID]*v1.Pod{}}
		s.groups[key] = g
		s.countNamed(key, 1)
	}
	g.members[pod.UID] = pod
	g.version.Add(1)
}

func (s *Store) countNamed(key GroupKey, delta int) {
	if key.source != sourceJob {
		s.namedCount += delta
	}
}

// HasBreakableGroups is false if ListAtRisk returns nothing for every group.
func (s *Store) HasBreakableGroups() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.namedCount+len(s.limits) > 0
}

// GetReadyController returns the controller of a bound, live and Ready pod, or "". pod may be nil.
func GetReadyController(pod *v1.Pod) types.UID {
	if pod == nil || pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil {
		return ""
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && podutil.IsPodReady(pod) {
		return owner.UID
	}
	return ""
}

func (s *Store) countReady(pod *v1.Pod, delta int) {
	if owner := GetReadyController(pod); owner != "" {
		s.readyCounts[owner] += delta
		if s.readyCounts[owner] == 0 {
			delete(s.readyCounts, owner)
		}
	}
}

// CountReady returns the number of a controller's pods that GetReadyController selects.
func (s *Store) CountReady(controller types.UID) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.readyCounts[controller]
}

// FindGroup returns nil if no member with key has been seen.
func (s *Store) FindGroup(key GroupKey) *Group {
	if key == (GroupKey{}) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.groups[key]
}
