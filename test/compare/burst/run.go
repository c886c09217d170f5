package burst

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

const (
	setupTimeout = 5 * time.Minute
	// burstTimeout is the time after which a preemptor counts as left pending.
	burstTimeout = 2 * time.Minute
)

// Side is what one scheduler did in a burst.
type Side struct {
	// Waits maps each preemptor that runs to the time from the start of the burst until it did.
	Waits     map[string]time.Duration
	Evictions []controlplane.Eviction
	Log       string
}

// Result is one seed of a scenario.
type Result struct {
	Seed                uint64
	Baseline, Candidate Side
}

// CheckPending returns an error if a preemptor runs under the baseline and not under the candidate.
func (r Result) CheckPending() error {
	pending := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Baseline.Waits)), func(name string) bool {
		_, runs := r.Candidate.Waits[name]
		return runs
	})
	if len(pending) > 0 {
		return fmt.Errorf("preemptors %v run under stock, and are still pending after %s", pending, burstTimeout)
	}
	return nil
}

// Run sends the same burst to the stock scheduler and to candidate, on two control planes at the same time.
func (s Scenario) Run(ctx context.Context, seed uint64, candidate controlplane.Binary) (Result, error) {
	objects, preemptors := s.generate(seed, time.Now())
	result := Result{Seed: seed}
	runners := []*sideRunner{
		{name: "stock", binary: controlplane.Stock, side: &result.Baseline},
		{name: "ours", binary: candidate, side: &result.Candidate},
	}
	err := runConcurrently(ctx, runners, func(ctx context.Context, r *sideRunner) error { return r.start(ctx, objects) })
	if err == nil {
		err = runConcurrently(ctx, runners, func(ctx context.Context, r *sideRunner) error { return r.runBurst(ctx, preemptors) })
	}
	for _, r := range runners {
		r.stop()
	}
	return result, err
}

func runConcurrently(ctx context.Context, runners []*sideRunner, step func(context.Context, *sideRunner) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range runners {
		group.Go(func() error {
			if err := step(ctx, r); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// sideRunner fills side from one control plane.
type sideRunner struct {
	name   string
	binary controlplane.Binary
	side   *Side

	cluster   *controlplane.Cluster
	scheduler *controlplane.Scheduler
}

func (r *sideRunner) start(ctx context.Context, objects builders.Source) (err error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	r.cluster, err = controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		return err
	}
	if err := r.cluster.GrantOptionalPermissions(ctx); err != nil {
		return err
	}
	if err := r.cluster.Create(ctx, objects); err != nil {
		return err
	}
	r.scheduler, err = r.cluster.StartScheduler(ctx, controlplane.SchedulerOptions{Binary: r.binary})
	return err
}

func (r *sideRunner) stop() {
	if r.scheduler != nil {
		r.side.Log = r.scheduler.Log()
	}
	if r.cluster != nil {
		r.cluster.Stop()
	}
}

func (r *sideRunner) runBurst(ctx context.Context, preemptors builders.Source) error {
	start := time.Now()
	if err := r.cluster.Create(ctx, preemptors); err != nil {
		return err
	}
	objects, recorder := preemptors.Objects(), r.cluster.Recorder
	r.side.Waits = map[string]time.Duration{}
	waitCtx, cancel := context.WithTimeout(ctx, burstTimeout)
	defer cancel()
	_ = controlplane.Wait(waitCtx, "the preemptors to run", func(context.Context) error { // CheckPending judges a timeout.
		for _, object := range objects {
			name := object.(*v1.Pod).Name
			if _, recorded := r.side.Waits[name]; !recorded && controlplane.Running().Met(recorder.Pod(name)) {
				r.side.Waits[name] = time.Since(start)
			}
		}
		if len(r.side.Waits) < len(objects) {
			return errors.New("some are pending")
		}
		return nil
	})
	if r.scheduler.Crashed() {
		return fmt.Errorf("the scheduler exited; its log ends with:\n%s", r.scheduler.LogTail(20))
	}
	if err := recorder.Sync(ctx); err != nil {
		return err
	}
	r.side.Evictions = recorder.Evictions()
	return nil
}
