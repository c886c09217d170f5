package planner

import (
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
)

// AssumedVictims holds the victims of admitted plans until the snapshot no longer has them.
// The informer would be too early: the snapshot lags behind it. It is safe for concurrent use.
type AssumedVictims struct {
	mu      sync.Mutex
	victims map[victimKey]assumedVictim
}

// victimKey includes the node, since a pod whose binding was canceled may be assumed on another.
type victimKey struct {
	node string
	uid  types.UID
}

type assumedVictim struct {
	pod *v1.Pod
	// bindingCanceled means that only this version of the pod is a victim.
	bindingCanceled bool
}

// Assume makes later plans count the victims as terminating.
func (v *AssumedVictims) Assume(victims []*v1.Pod) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, victim := range victims {
		v.victims[victimKey{victim.Spec.NodeName, victim.UID}] = assumedVictim{pod: victim}
	}
}

// Forget undoes Assume for a victim that keeps running.
func (v *AssumedVictims) Forget(victim *v1.Pod) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.victims, victimKey{victim.Spec.NodeName, victim.UID})
}

// RecordCanceledBinding records that a victim only went back to the queue. It
// may be assumed on the same node again, and is then not a victim.
func (v *AssumedVictims) RecordCanceledBinding(victim *v1.Pod) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.victims[victimKey{victim.Spec.NodeName, victim.UID}] = assumedVictim{pod: victim, bindingCanceled: true}
}

// prune forgets the victims that view no longer has, and returns the others.
func (v *AssumedVictims) prune(view *nodeindex.View) (remaining []*nodeindex.Pod) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for key, victim := range v.victims {
		if p := view.FindPod(victim.pod); p != nil && (!victim.bindingCanceled || p.Object == victim.pod) {
			remaining = append(remaining, p)
		} else {
			delete(v.victims, key)
		}
	}
	return remaining
}
