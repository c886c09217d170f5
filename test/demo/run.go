package main

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

const (
	// unschedulableTimeout is how long a preemptor must stay unschedulable to count as waiting.
	unschedulableTimeout = 3 * time.Second
	// scenarioTimeout ends a scenario that does not settle. It is reported as it stands.
	scenarioTimeout = 30 * time.Second
)

// outcome is what a scheduler has done so far.
type outcome struct {
	victims    []controlplane.Eviction
	preemptors []*v1.Pod
}

// run runs the scenario on a new cluster. It returns the outcome, followed by
// that of the follow-up if there is one.
func (s *scenario) run(ctx context.Context, binary controlplane.Binary) ([]outcome, error) {
	c, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		return nil, err
	}
	defer c.Stop()

	scheduler, err := s.setUp(ctx, c, binary)
	if err != nil {
		return nil, err
	}
	outcomes := []outcome{s.waitForOutcome(ctx, c)}
	if s.followUp != nil {
		if err := s.followUp.change(ctx, c); err != nil {
			return nil, err
		}
		outcomes = append(outcomes, s.waitForOutcome(ctx, c))
	}
	if scheduler.Crashed() {
		return nil, errors.New("the scheduler exited:\n" + scheduler.LogTail(20))
	}
	return outcomes, ctx.Err()
}

func (s *scenario) setUp(ctx context.Context, c *controlplane.Cluster, binary controlplane.Binary) (*controlplane.Scheduler, error) {
	if err := c.GrantOptionalPermissions(ctx); err != nil {
		return nil, err
	}
	if err := c.StartDisruptionController(ctx, 0); err != nil {
		return nil, err
	}
	if err := c.Create(ctx, s.cluster); err != nil {
		return nil, err
	}
	scheduler, err := c.StartScheduler(ctx, controlplane.SchedulerOptions{Binary: binary})
	if err != nil {
		return nil, err
	}
	for _, name := range s.terminating {
		if err := c.Client.CoreV1().Pods(metav1.NamespaceDefault).Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
			return nil, err
		}
	}
	if err := c.Create(ctx, s.preemptors); err != nil {
		return nil, err
	}
	return scheduler, c.Recorder.Sync(ctx)
}

// waitForOutcome waits until each preemptor runs or has been unschedulable for unschedulableTimeout.
func (s *scenario) waitForOutcome(ctx context.Context, c *controlplane.Cluster) outcome {
	ctx, cancel := context.WithTimeout(ctx, scenarioTimeout)
	defer cancel()

	var latest outcome
	lastBusy := time.Now()
	_ = controlplane.Wait(ctx, "the preemptors", func(context.Context) error { // A timeout is an outcome too.
		latest = s.observe(c.Recorder)
		waiting := latest.listPendingPreemptors()
		if slices.ContainsFunc(waiting, isInProgress) {
			lastBusy = time.Now()
		}
		if len(waiting) > 0 && time.Since(lastBusy) < unschedulableTimeout {
			return errors.New("some preemptors may still be scheduled")
		}
		return nil
	})
	return latest
}

func (s *scenario) observe(recorder *controlplane.Recorder) outcome {
	var o outcome
	for _, obj := range s.preemptors.Objects() {
		o.preemptors = append(o.preemptors, recorder.Pod(controlplane.Key(obj.(*v1.Pod))))
	}
	for _, eviction := range recorder.Evictions() {
		if !slices.Contains(s.terminating, eviction.Pod.Name) {
			o.victims = append(o.victims, eviction)
		}
	}
	return o
}

// listPendingPreemptors returns the preemptors that do not run.
func (o outcome) listPendingPreemptors() []*v1.Pod {
	return slices.DeleteFunc(slices.Clone(o.preemptors), controlplane.Running().Met)
}

// isInProgress is true of a pod that is nominated, bound, or not yet attempted.
func isInProgress(pod *v1.Pod) bool {
	return !controlplane.Unschedulable("").Met(pod) || !controlplane.NominatedTo("").Met(pod)
}
