// Package trace records what happens to the pods of one cluster while a script runs.
// All times are offsets from the start of the script.
package trace

import (
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Never is the time of something that has not happened.
const Never = time.Duration(math.MaxInt64)

// Trace is the outcome of a script on one cluster.
type Trace struct {
	// Pods is sorted by Created.
	Pods []Pod
	// Holds are the placeholder pods, sorted by Created. They are not in Pods.
	Holds []Pod
	// NodeWrites lists all updates of nodes. Only a scheduler can be their cause.
	NodeWrites []NodeWrite
	// End is the time at which the cluster settled or the timeout expired.
	End     time.Duration
	Settled bool
	// PausedRejections and WastedRounds are the scheduler's counters, summed over its restarts.
	PausedRejections int
	WastedRounds     int
	// StartedAfterTakeover names the pods, pending at End, that the stock scheduler then started on this cluster.
	StartedAfterTakeover []string
	// MaxEventLag is the longest time between an event's offset and the API server's response.
	MaxEventLag time.Duration
}

// NodeWrite is one update of a node.
type NodeWrite struct {
	At   time.Duration
	Node string
	// TaintCount is the number of taints after the update.
	TaintCount int
}

// Pod is the history of one pod. Its times follow the order of the pod watch, as a scheduler's cache does.
type Pod struct {
	UID      types.UID
	Name     string
	Workload string
	Revision int
	Priority int32
	CPU      int
	Node     string
	// TargetNode is the only node that a DaemonSet's pod can use.
	TargetNode string
	// PreemptorUID is the pod for which a victim was evicted or a hold was placed.
	// It is empty for a victim whose Preempted event was lost in a restart.
	PreemptorUID types.UID
	// Created is negative for a pod that existed before the script.
	Created time.Duration
	Bound   time.Duration
	Started time.Duration
	// Ended is when the pod was deleted or reached a terminal phase.
	Ended time.Duration
	// Released is when the pod was removed or reached a terminal phase, which frees its capacity.
	Released time.Duration
	// Evicted is true if the scheduler deleted the pod.
	Evicted   bool
	Succeeded bool
	// Failed is true if the kubelet rejected the pod, or killed it to admit a critical pod.
	Failed bool
	Paused bool
	// Statuses has one entry for each change while the pod was pending.
	Statuses []Status
}

// Status is what the scheduler reported on a pending pod.
type Status struct {
	At            time.Duration
	NominatedNode string
	Message       string
}

// IsBlockedByPDB reports whether the scheduler says that the pod waits for a PDB.
func (s Status) IsBlockedByPDB() bool { return strings.Contains(s.Message, "PodDisruptionBudget") }

// IsPending reports whether the pod was pending at the end of the trace.
func (p Pod) IsPending() bool { return p.Started == Never && p.Ended == Never }

// IsRunning reports whether the pod was running, and not terminating, at the end of the trace.
func (p Pod) IsRunning() bool { return p.Started != Never && p.Ended == Never }

// LastStatus returns the last of Statuses, or the zero Status.
func (p Pod) LastStatus() Status {
	if len(p.Statuses) == 0 {
		return Status{}
	}
	return p.Statuses[len(p.Statuses)-1]
}

// IsPendingAt reports whether the pod existed without a node at the time.
func (p Pod) IsPendingAt(at time.Duration) bool { return p.Created <= at && at < min(p.Bound, p.Ended) }

// FindNomination returns the node to which the pod was nominated at the time, or "", and since when.
func (p Pod) FindNomination(at time.Duration) (node string, since time.Duration) {
	if !p.IsPendingAt(at) {
		return "", 0
	}
	for _, status := range p.Statuses {
		if status.At <= at && status.NominatedNode != node {
			node, since = status.NominatedNode, status.At
		}
	}
	return node, since
}

// FindPod returns the workload pod with the UID.
func (t *Trace) FindPod(uid types.UID) (Pod, bool) {
	if index := slices.IndexFunc(t.Pods, func(pod Pod) bool { return pod.UID == uid }); index >= 0 {
		return t.Pods[index], true
	}
	return Pod{}, false
}

// FindWaitEnd returns when the pod started or was deleted, or else the end of the trace.
func (t *Trace) FindWaitEnd(pod Pod) time.Duration { return min(pod.Started, pod.Ended, t.End) }
