package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	resourcehelper "k8s.io/component-helpers/resource"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// evictionReasons are the reasons of a DisruptionTarget condition that only the scheduler causes in a script.
var evictionReasons = []string{v1.PodReasonPreemptionByScheduler, "EvictionByEvictionAPI"}

// Recorder builds pod histories from the notifications of a pod informer.
type Recorder struct {
	origin time.Time

	mu         sync.Mutex
	pods       map[types.UID]*Pod
	holds      map[types.UID]*Pod
	nodeWrites []NodeWrite
	lastChange time.Time
}

var _ cache.ResourceEventHandler = (*Recorder)(nil)

// NewRecorder returns a Recorder for a script that starts at origin.
func NewRecorder(origin time.Time) *Recorder {
	return &Recorder{origin: origin, pods: map[types.UID]*Pod{}, holds: map[types.UID]*Pod{}}
}

// OnAdd implements cache.ResourceEventHandler.
func (r *Recorder) OnAdd(obj any, isInInitialList bool) {
	at := time.Since(r.origin)
	if isInInitialList {
		at = min(obj.(*v1.Pod).CreationTimestamp.Sub(r.origin), -1)
	}
	r.recordPod(obj.(*v1.Pod), at, false)
}

// OnUpdate implements cache.ResourceEventHandler.
func (r *Recorder) OnUpdate(oldObj, newObj any) {
	if oldObj.(*v1.Pod).UID != newObj.(*v1.Pod).UID { // The pod was replaced while the watch was down.
		r.OnDelete(oldObj)
	}
	r.recordPod(newObj.(*v1.Pod), time.Since(r.origin), false)
}

// OnDelete implements cache.ResourceEventHandler.
func (r *Recorder) OnDelete(obj any) {
	if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		obj = tombstone.Obj
	}
	r.recordPod(obj.(*v1.Pod), time.Since(r.origin), true)
}

func (r *Recorder) recordPod(pod *v1.Pod, at time.Duration, removed bool) {
	histories := r.pods
	if pod.Namespace == config.DefaultHoldNamespace {
		histories = r.holds
	} else if pod.Labels[builders.WorkloadLabel] == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	history := histories[pod.UID]
	if history == nil {
		history = newHistory(pod, at)
		histories[pod.UID] = history
		r.lastChange = time.Now()
	}
	// The scheduler rewrites the messages of pending pods without progress, so those updates do not count.
	if removed || pod.Spec.NodeName != "" || pod.Status.NominatedNodeName != history.LastStatus().NominatedNode {
		r.lastChange = time.Now()
	}
	// DefaultPreemption also marks pods that are already terminating, which is not an eviction.
	if history.Ended == Never {
		history.update(pod, at, removed)
	}
	if removed || podutil.IsPodTerminal(pod) {
		history.Released = min(history.Released, at)
	}
}

func newHistory(pod *v1.Pod, created time.Duration) *Pod {
	revision, _ := strconv.Atoi(pod.Annotations[script.RevisionAnnotation]) // Revision 0 has no annotation.
	h, _ := hold.Parse(pod)
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	history := &Pod{
		UID: pod.UID, Name: pod.Name, Workload: pod.Labels[builders.WorkloadLabel], Revision: revision,
		Priority: *pod.Spec.Priority, CPU: int(requests.Cpu().Value()), PreemptorUID: h.Preemptor,
		Created: created, Bound: Never, Started: Never, Ended: Never, Released: Never,
	}
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == string(script.DaemonSet) {
		history.TargetNode, _ = daemonutil.GetTargetNodeName(pod) // The controller always sets the node affinity.
	}
	return history
}

func (p *Pod) update(pod *v1.Pod, at time.Duration, removed bool) {
	p.Node = pod.Spec.NodeName
	if p.Node == "" {
		status := Status{At: at, NominatedNode: pod.Status.NominatedNodeName}
		if _, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled); scheduled != nil {
			status.Message = scheduled.Message
		}
		if last := p.LastStatus(); last.NominatedNode != status.NominatedNode || last.Message != status.Message {
			p.Statuses = append(p.Statuses, status)
		}
	} else {
		p.Bound = min(p.Bound, at)
	}
	if pod.Status.Phase == v1.PodRunning {
		p.Started = min(p.Started, at)
	}
	if slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Reason == "Paused" }) {
		p.Paused = true
	}
	if removed || pod.DeletionTimestamp != nil || podutil.IsPodTerminal(pod) {
		_, disruption := podutil.GetPodCondition(&pod.Status, v1.DisruptionTarget)
		p.Ended, p.Succeeded = at, pod.Status.Phase == v1.PodSucceeded && pod.DeletionTimestamp == nil
		p.Failed = pod.Status.Phase == v1.PodFailed && pod.DeletionTimestamp == nil
		p.Evicted = !p.Succeeded && disruption != nil && disruption.Status == v1.ConditionTrue && slices.Contains(evictionReasons, disruption.Reason)
	}
}

// RecordEvents reads pauses and the preemptors of victims from the cluster's events.
func (r *Recorder) RecordEvents(events []v1.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range slices.SortedFunc(slices.Values(events), func(a, b v1.Event) int { return a.EventTime.Compare(b.EventTime.Time) }) {
		switch history := r.pods[event.InvolvedObject.UID]; {
		case history == nil:
		case event.Reason == "PreemptionPaused":
			history.Paused = true
		case event.Reason == "Preempted" && history.Evicted && history.PreemptorUID == "":
			// Only the first event counts: a later preemptor found the victim already terminating.
			// DefaultPreemption's event has no related object, so the UID is read from the message.
			_, _ = fmt.Sscanf(event.Message, "Preempted by pod %s on node", &history.PreemptorUID)
		}
	}
}

// RecordNodeUpdate is the update handler of a node informer.
func (r *Recorder) RecordNodeUpdate(oldObj, newObj any) {
	node := newObj.(*v1.Node)
	if node.ResourceVersion == oldObj.(*v1.Node).ResourceVersion { // The informer listed the nodes again.
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.nodeWrites = append(r.nodeWrites, NodeWrite{time.Since(r.origin), node.Name, len(node.Spec.Taints)})
}

// LastChange returns when a pod was last created, nominated, removed, or updated on its node.
func (r *Recorder) LastChange() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lastChange
}

// CopyTo sets the Pods, Holds and NodeWrites of t to the records so far, and its End to the current time.
func (r *Recorder) CopyTo(t *Trace) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t.Pods, t.Holds, t.NodeWrites, t.End = copyHistories(r.pods), copyHistories(r.holds), slices.Clone(r.nodeWrites), time.Since(r.origin)
}

func copyHistories(histories map[types.UID]*Pod) []Pod {
	pods := make([]Pod, 0, len(histories))
	for _, pod := range histories {
		pods = append(pods, *pod) // Statuses is append-only, so the copy may share it.
	}
	slices.SortFunc(pods, func(a, b Pod) int { return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.Name, b.Name)) })
	return pods
}
