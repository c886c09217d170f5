// Package simulate applies a manifest to a copy of a cluster, and follows its
// pods and their victims until nothing more can happen.
package simulate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/offline"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

// Options configures a simulation.
type Options struct {
	Config offline.Config
	// Compare adds a run with DefaultPreemption.
	Compare bool
	// Progress, if set, is called after every attempt.
	Progress func(defaultPreemption bool, summary report.Summary)
}

// Apply simulates applying entries to cluster. It takes ownership of them.
func Apply(ctx context.Context, cluster *snapshot.Cluster, entries []snapshot.Entry, options Options) (*report.Simulation, error) {
	if err := cluster.RequireNodes(); err != nil {
		return nil, err
	}
	m, err := newManifest(cluster, entries)
	if err != nil {
		return nil, err
	}
	reschedulerRun := &simulator{options: options}
	if err := reschedulerRun.execute(ctx, m); err != nil {
		return nil, err
	}
	simulation := &report.Simulation{Run: reschedulerRun.result, Notes: slices.Concat(reschedulerRun.scheduler.Notes(), m.notes, m.listExistingPendingPodNotes())}
	if options.Compare {
		comparison := &simulator{options: options, defaultPreemption: true}
		if err := comparison.execute(ctx, m); err != nil {
			return nil, fmt.Errorf("with DefaultPreemption: %w", err)
		}
		simulation.DefaultPreemption = &comparison.result
	}
	return simulation, nil
}

type simulator struct {
	options           Options
	result            report.Run
	defaultPreemption bool
	scheduler         *offline.Scheduler
	queue             queue
	rollouts          []*rollout
	totalCost         int64
}

func (r *simulator) execute(ctx context.Context, m *manifest) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r.scheduler, err = offline.New(ctx, m.cluster, r.options.Config, m.listSchedulerNames()...)
	if err != nil {
		return err
	}
	r.result.Placements, r.result.Pending, r.queue.byEquivalenceKey = []report.Placement{}, []report.Pending{}, map[equivalenceKey]*podBatch{}
	for _, w := range m.workloads {
		if err := r.createPods(w); err != nil {
			return err
		}
	}
	// The loop terminates, because a pod is only evicted for one of higher priority.
	for batch := r.queue.pop(0); batch != nil; batch = r.queue.pop(len(r.result.Placements)) {
		if err := r.scheduleBatch(ctx, batch); err != nil {
			return err
		}
	}
	for _, batch := range slices.Backward(r.queue.unschedulable) {
		r.recordPending(m, batch)
	}
	return nil
}

func (r *simulator) createPods(w *workload) error {
	r.result.Summary.Created += len(w.pods)
	batch := &podBatch{pods: w.pods, ordered: w.isOrdered()}
	if w.rollout != nil && len(w.pods) > 0 {
		batch.rollout = new(*w.rollout)
		r.rollouts = append(r.rollouts, batch.rollout)
	}
	for _, pod := range w.superseded {
		if batch.rollout != nil && offline.IsHealthy(pod) {
			batch.rollout.oldPods = append(batch.rollout.oldPods, pod)
		} else if err := r.scheduler.DeletePod(pod); err != nil {
			return err
		}
	}
	hasOwnBatch := batch.rollout != nil || batch.ordered && len(w.pods) > 0
	if hasOwnBatch {
		r.queue.addBatch(batch)
	}
	for _, pod := range w.pods {
		err := r.scheduler.AddExpectedPod(pod)
		if err == nil && !hasOwnBatch {
			err = r.queue.add(pod, false)
		}
		if err != nil {
			return err
		}
	}
	if batch.rollout == nil {
		return nil
	}
	_, err := r.scaleDown(batch.rollout)
	return err
}

// scheduleBatch places the pods of batch until one is unschedulable.
func (r *simulator) scheduleBatch(ctx context.Context, batch *podBatch) error {
	for len(batch.pods) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		attempt, err := r.scheduler.SchedulePod(ctx, batch.pods[0], offline.Options{DefaultPreemption: r.defaultPreemption})
		if err != nil {
			return err
		}
		if r.options.Progress != nil {
			r.options.Progress(r.defaultPreemption, r.result.Summary)
		}
		fits := attempt.Node != "" || attempt.Plan != nil
		if fits {
			if err := r.placePod(ctx, attempt, batch.replacement); err != nil {
				return err
			}
			batch.pods = batch.pods[1:]
		}
		freed, err := r.advanceRollout(batch, fits)
		if err != nil {
			return err
		}
		if !fits && !freed {
			r.queue.markUnschedulable(batch, attempt, len(r.result.Placements))
			return nil
		}
	}
	return nil
}

func (r *simulator) placePod(ctx context.Context, a *offline.Attempt, replacement bool) error {
	placement := report.Placement{Pod: report.NewPod(a.Pod), Replacement: replacement, Victims: []report.Pod{}}
	var victims []*v1.Pod
	placement.Pod.Node = a.Node
	if a.Plan != nil {
		victims, placement.Pod.Node, placement.PDBViolations = a.Plan.Victims, a.Plan.Node, a.Plan.Cost.Violations
		placement.Victims = report.NewVictims(a.Plan, r.scheduler.ListPDBNames)
		placement.Spared = report.NewSpared(a.Plan.Spared[:min(1, len(a.Plan.Spared))], r.scheduler.ListPDBNames)
		placement.DisruptionCost = report.NewCost(a.Plan.Cost.Disruption)
		r.totalCost += a.Plan.Cost.Disruption
		r.result.Summary.DisruptionCost = report.NewCost(r.totalCost)
	}
	if err := r.scheduler.ApplyAttempt(ctx, a); err != nil {
		return err
	}
	r.result.Placements = append(r.result.Placements, placement)
	r.result.Summary.Evicted += len(victims)
	r.result.Summary.PDBViolations += placement.PDBViolations
	if replacement {
		r.result.Summary.VictimsPlaced++
	} else {
		r.result.Summary.Placed++
	}
	for _, victim := range victims {
		if err := r.replaceVictim(victim); err != nil {
			return err
		}
	}
	return nil
}

// replaceVictim queues the pod that a victim's controller would make.
func (r *simulator) replaceVictim(victim *v1.Pod) error {
	owner := metav1.GetControllerOfNoCopy(victim)
	if owner == nil {
		r.result.Summary.VictimsNotReplaced++
		return nil
	}
	if r.removeFromRollout(victim) {
		r.result.Summary.VictimsPlaced++
		return r.scheduler.RemoveExpectedPod(victim)
	}
	pod := copyAsPending(victim)
	pod.Spec.NodeName = ""
	if owner.Kind == "DaemonSet" {
		pinToNode(pod, victim.Spec.NodeName)
	}
	r.scheduler.AddReplacement(pod)
	return r.queue.add(pod, true)
}

func (r *simulator) recordPending(m *manifest, batch *podBatch) {
	for i, pod := range batch.pods {
		pending := report.Pending{Pod: report.NewPod(pod), Replacement: batch.replacement, Reason: cmp.Or(batch.failure.GateMessage, batch.failure.FitError), Rejection: batch.failure.Rejection}
		if m.prebound.Has(pod) {
			pending.Rejection = "the pod sets spec.nodeName, so no scheduler preempts for it."
		}
		if batch.ordered && i > 0 {
			pending.Reason, pending.Rejection = "The StatefulSet waits for "+batch.pods[0].Name+" to run.", ""
		}
		r.result.Pending = append(r.result.Pending, pending)
		if batch.replacement {
			r.result.Summary.VictimsPending++
		} else {
			r.result.Summary.Pending++
		}
	}
}
