package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/lostwork"
)

// replayResult is one side's replay of a trace.
type replayResult struct {
	lostwork.Total
	// serviceWaits and batchWaits hold the total pending time of each pod of the trace.
	serviceWaits, batchWaits []time.Duration
}

// workload is a pod of the trace and its replacements.
type workload struct {
	tracePod
	// equivalenceKey is equal for pods that the scheduler cannot tell apart.
	equivalenceKey string
	pod            *v1.Pod
	podCount       int
	queuedAt       time.Time
	wait           time.Duration
}

// isService is true of the QoS classes LS and Guaranteed. The others run to completion.
func (w *workload) isService() bool { return *w.template.Spec.Priority >= priorityOfQoS["LS"] }

func (w *workload) isPending() bool { return w.pod.Spec.NodeName == "" }

// getEndTime returns false for a pending batch pod, which needs its whole lifetime without interruption.
func (w *workload) getEndTime() (time.Time, bool) {
	switch {
	case w.isService():
		return w.deletedAt, true
	case w.isPending():
		return time.Time{}, false
	default:
		return w.pod.Status.StartTime.Add(w.deletedAt.Sub(w.createdAt)), true
	}
}

// replay is a discrete-event simulation of a trace on the real scheduler framework.
type replay struct {
	cluster *benchmarkCluster
	clock   simulatedClock
	// arrivals are the pods that are yet to be created.
	arrivals []tracePod
	active   []*workload
	// unschedulable holds the equivalence keys that have failed since capacity was last freed.
	unschedulable sets.Set[string]
	result        replayResult
}

// replayTrace runs until every pod of t has ended.
func replayTrace(ctx context.Context, t trace, configuration string) (_ replayResult, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &replay{arrivals: t.pods, unschedulable: sets.New[string]()}
	r.cluster, err = newBenchmarkCluster(ctx, configuration, rescheduler.NewFactoryWithClock(&r.clock), builders.Of(t.nodes...).Objects())
	if err != nil {
		return replayResult{}, err
	}
	for r.advanceClock() {
		if err := r.createArrivals(ctx); err != nil {
			return replayResult{}, err
		}
		r.deleteEndedPods()
		for w := r.findNextPending(); w != nil; w = r.findNextPending() {
			if err := r.schedulePod(ctx, w); err != nil {
				return replayResult{}, err
			}
		}
	}
	if len(r.active) > 0 {
		return replayResult{}, fmt.Errorf("pod %s is still pending on %d empty nodes", r.active[0].template.Name, len(t.nodes))
	}
	return r.result, nil
}

// advanceClock moves to the next creation or end of a pod. It returns false if there is none.
func (r *replay) advanceClock() bool {
	var times []time.Time
	if len(r.arrivals) > 0 {
		times = append(times, r.arrivals[0].createdAt)
	}
	for _, w := range r.active {
		if end, ok := w.getEndTime(); ok {
			times = append(times, end)
		}
	}
	if len(times) > 0 {
		r.clock.setTime(slices.MinFunc(times, time.Time.Compare))
	}
	return len(times) > 0
}

func (r *replay) createArrivals(ctx context.Context) error {
	for len(r.arrivals) > 0 && !r.arrivals[0].createdAt.After(r.clock.Now()) {
		w := &workload{tracePod: r.arrivals[0], equivalenceKey: r.arrivals[0].template.Spec.String()}
		r.arrivals, r.active = r.arrivals[1:], append(r.active, w)
		if err := r.createPod(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

// createPod queues the first pod of w, or the replacement of a victim.
func (r *replay) createPod(ctx context.Context, w *workload) error {
	name := w.template.Name
	ownerKind, restartPolicy := "Job", v1.RestartPolicyNever
	if w.isService() {
		ownerKind, restartPolicy = "ReplicaSet", v1.RestartPolicyAlways
	}
	w.pod = builders.Pod(fmt.Sprint(name, "-", w.podCount)).OwnedBy(ownerKind, name).With(func(pod *v1.Pod) {
		pod.Spec, pod.CreationTimestamp = w.template.Spec, metav1.NewTime(r.clock.Now())
		pod.Spec.RestartPolicy = restartPolicy
	}).Obj()
	w.podCount, w.queuedAt = w.podCount+1, r.clock.Now()
	return r.cluster.addPendingPod(ctx, w.pod, 0)
}

func (r *replay) deleteEndedPods() {
	now := r.clock.Now()
	r.active = slices.DeleteFunc(r.active, func(w *workload) bool {
		if end, ok := w.getEndTime(); !ok || end.After(now) {
			return false
		}
		if w.isPending() {
			w.wait += now.Sub(w.queuedAt)
		} else {
			clear(r.unschedulable)
		}
		if w.isService() {
			r.result.serviceWaits = append(r.result.serviceWaits, w.wait)
		} else {
			r.result.batchWaits = append(r.result.batchWaits, w.wait)
		}
		r.cluster.Delete(w.pod.DeepCopy())
		return true
	})
}

// findNextPending returns the first pod in PrioritySort's order that may be schedulable, or nil.
func (r *replay) findNextPending() (next *workload) {
	for _, w := range r.active {
		if w.isPending() && !r.unschedulable.Has(w.equivalenceKey) &&
			(next == nil || cmp.Or(cmp.Compare(*next.pod.Spec.Priority, *w.pod.Spec.Priority), w.queuedAt.Compare(next.queuedAt)) < 0) {
			next = w
		}
	}
	return next
}

// schedulePod starts the pod of w, after preemption if necessary, or else marks it unschedulable.
func (r *replay) schedulePod(ctx context.Context, w *workload) error {
	if err := r.cluster.Sync(ctx); err != nil {
		return err
	}
	cycle, err := r.cluster.Schedule(ctx, w.pod)
	if err == nil && cycle.Node == "" {
		nomination, status := r.cluster.Profile.RunPostFilterPlugins(ctx, cycle.State, w.pod, cycle.Statuses)
		var victims []*v1.Pod
		cycle.Node, victims, err = r.cluster.completePreemption(ctx, w.pod, nomination, status)
		if err == nil {
			err = r.replaceVictims(ctx, victims)
		}
	}
	if err != nil {
		return fmt.Errorf("scheduling pod %s: %w", w.pod.Name, err)
	}
	if cycle.Node == "" {
		r.unschedulable.Insert(w.equivalenceKey)
		return nil
	}
	now := r.clock.Now()
	w.wait += now.Sub(w.queuedAt)
	w.pod = w.pod.DeepCopy()
	w.pod.Spec.NodeName, w.pod.Status.Phase, w.pod.Status.StartTime = cycle.Node, v1.PodRunning, &metav1.Time{Time: now}
	w.pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
	r.cluster.Update(w.pod)
	return nil
}

func (r *replay) replaceVictims(ctx context.Context, victims []*v1.Pod) error {
	for _, victim := range victims {
		w := r.active[slices.IndexFunc(r.active, func(w *workload) bool { return w.pod.UID == victim.UID })]
		r.result.AddVictim(w.pod, r.clock.Now())
		clear(r.unschedulable)
		if err := r.createPod(ctx, w); err != nil {
			return err
		}
	}
	return nil
}
