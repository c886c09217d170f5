// Package hold defines how freed capacity is reserved against another scheduler.
//
// Schedulers ignore each other's nominations. A hold is therefore a placeholder: a gated
// pod of the other scheduler, as large as the preemptor and nominated to the same node.
package hold

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// The stored form of a placeholder, which later releases must read.
const (
	// Key is the name of its scheduling gate, and of a label that selects all placeholders.
	Key               = "kube-rescheduler.dev/hold"
	preemptorLabel    = "kube-rescheduler.dev/preemptor"
	expiresAnnotation = "kube-rescheduler.dev/expires"
	renewedAnnotation = "kube-rescheduler.dev/renewed"
)

// Hold is one preemptor's reservation on a node.
type Hold struct {
	// Node is empty for a placeholder that is not nominated.
	Node      string
	Preemptor types.UID
	// Expires is zero if the stored value does not parse.
	Expires time.Time
	// TaintKey is set if the hold is a taint of release 0.1.0.
	TaintKey string
}

// Parse returns the hold of a placeholder. It reports false for any other pod.
func Parse(pod *v1.Pod) (Hold, bool) {
	if !slices.Contains(pod.Spec.SchedulingGates, v1.PodSchedulingGate{Name: Key}) {
		return Hold{}, false
	}
	expires, _ := time.Parse(time.RFC3339, pod.Annotations[expiresAnnotation])
	return Hold{Node: pod.Status.NominatedNodeName, Preemptor: types.UID(pod.Labels[preemptorLabel]), Expires: expires}, true
}

// CheckStale returns the reasons to remove the hold. It is orphaned if its preemptor is not in pendingPods.
func (h Hold) CheckStale(now time.Time, pendingPods sets.Set[types.UID]) (expired, orphaned bool) {
	return !h.Expires.After(now), !pendingPods.Has(h.Preemptor)
}
