package workload

import (
	"cmp"
	"slices"
	"strconv"
	"sync/atomic"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// MinAvailableAnnotation is the minimum size of a Koordinator gang, on each of its pods.
const MinAvailableAnnotation = "gang.scheduling.koordinator.sh/min-available"

// These sources cannot be the key of a label or an annotation.
const (
	sourceNative = "native PodGroup"
	sourceJob    = "controlling Job"
)

// GroupKey identifies a group. The zero value is no group.
type GroupKey struct {
	// source is an element of podGroupKeys, or else sourceNative or sourceJob.
	source, namespace, name string
}

// IsNative reports whether the group is a PodGroup of scheduling.k8s.io.
func (k GroupKey) IsNative() bool { return k.source == sourceNative }

// GroupKeys are the groups of a pod. Either may be zero.
type GroupKeys struct {
	// Named is its native PodGroup, or else the first of podGroupKeys that it has.
	Named, Job GroupKey
}

// GetGroupKeys returns the groups of pod, which may be nil.
func (s *Store) GetGroupKeys(pod *v1.Pod) (keys GroupKeys) {
	if pod == nil {
		return keys
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "Job" {
		keys.Job = GroupKey{sourceJob, pod.Namespace, string(owner.UID)}
	}
	keys.Named = s.getNamedKey(pod)
	return keys
}

func (s *Store) getNamedKey(pod *v1.Pod) GroupKey {
	if group := pod.Spec.SchedulingGroup; group != nil && group.PodGroupName != nil {
		return GroupKey{sourceNative, pod.Namespace, *group.PodGroupName}
	}
	for _, key := range s.podGroupKeys {
		if name := cmp.Or(pod.Labels[key], pod.Annotations[key]); name != "" {
			return GroupKey{key, pod.Namespace, name}
		}
	}
	return GroupKey{}
}

// Group is the unfinished pods that share a GroupKey.
type Group struct {
	store   *Store
	key     GroupKey
	members map[types.UID]*v1.Pod
	version atomic.Int64

	// Memo belongs to the scheduling goroutine.
	Memo any
}

// Version changes whenever ListAtRisk's result may.
func (g *Group) Version() int64 { return g.version.Load() }

// ListAtRisk returns the live members, all of which are lost if more than spareCount are evicted.
// It returns none if the group is broken already, or cannot break. isAssumed selects members that are about to terminate.
func (g *Group) ListAtRisk(isAssumed func(types.UID) bool) (live []*v1.Pod, spareCount int) {
	g.store.mu.Lock()
	defer g.store.mu.Unlock()
	l, known := g.store.limits[g.key]
	isJob := g.key.source == sourceJob
	if isJob && !known {
		return nil, 0
	}
	var evicted, unbound int
	for uid, pod := range g.members {
		if minimum, err := strconv.Atoi(pod.Annotations[MinAvailableAnnotation]); err == nil && !isJob {
			l.minimum = max(l.minimum, minimum)
		}
		switch {
		case pod.DeletionTimestamp != nil:
			// The Job's status counts a failure once the finalizer is gone.
			if _, disrupted := podutil.GetPodCondition(&pod.Status, v1.DisruptionTarget); disrupted != nil &&
				(!isJob || slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)) {
				evicted++
			}
		case isAssumed(uid):
			evicted++
		case pod.Spec.NodeName == "":
			unbound++
		default:
			live = append(live, pod)
		}
	}
	switch {
	case isJob:
		spareCount = l.toleratedFailures - evicted
	case evicted+unbound == 0 && l.minimum > 0:
		// Members that have succeeded do not break a group.
		spareCount = max(0, len(live)-l.minimum)
	default:
		spareCount = len(live) - cmp.Or(l.minimum, len(live)+evicted+unbound)
	}
	if spareCount < 0 || spareCount >= len(live) {
		return nil, 0
	}
	return live, spareCount
}
