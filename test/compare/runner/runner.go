// Package runner runs a script on two control planes at the same time.
package runner

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/kubernetes/pkg/controller/job"

	"kube-rescheduler.dev/rescheduler/test/compare/evaluate"
	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// jobBackoff is upstream's initial delay before a Job replaces a failed pod.
const jobBackoff = 10 * time.Second

// Runner compares a candidate binary with the stock scheduler. It is safe for concurrent use.
type Runner struct {
	mode      script.Mode
	candidate controlplane.Binary
	timeScale float64
	// startMutex serializes the CPU-bound start of control planes, which would delay scripts in progress.
	startMutex sync.Mutex
}

// New returns a Runner. It sets the Job controller's process-wide backoff, so
// no control plane may be running.
func New(mode script.Mode, candidate controlplane.Binary, timeScale float64) *Runner {
	// Upstream doubles the backoff with each evicted pod, up to 10 minutes, which no run could wait for.
	job.DefaultJobPodFailureBackOff = time.Duration(float64(jobBackoff) * timeScale)
	job.MaxJobPodFailureBackOff = job.DefaultJobPodFailureBackOff
	return &Runner{mode: mode, candidate: candidate, timeScale: timeScale}
}

// Result is the outcome of one seed.
type Result struct {
	evaluate.Comparison
	// Logs maps a file name to the log of a scheduler.
	Logs map[string]string
}

// RunSeed runs the seed's script. After an error the Result has the script and the logs, but no traces.
func (r *Runner) RunSeed(ctx context.Context, seed uint64) (Result, error) {
	source := script.Generate(r.mode, seed, r.timeScale)
	baseline := &side{name: "stock", script: source, schedulers: []*scheduler{newBaselineScheduler(r.mode)}}
	candidate := &side{name: "ours", script: source, schedulers: newCandidateSchedulers(r.mode, r.candidate), hasTakeover: true}
	defer baseline.stop()
	defer candidate.stop()

	err := r.runSides(ctx, baseline, candidate)
	result := Result{evaluate.Comparison{Script: source}, readLogs(baseline, candidate)}
	if err == nil {
		result.Baseline, result.Candidate = &baseline.trace, &candidate.trace
	}
	return result, err
}

func (r *Runner) runSides(ctx context.Context, sides ...*side) error {
	r.startMutex.Lock()
	err := runOnEachSide(ctx, sides, (*side).start)
	r.startMutex.Unlock()
	if err != nil {
		return err
	}
	if err := runOnEachSide(ctx, sides, (*side).fillCluster); err != nil {
		return err
	}
	// Each side needs a moment to list its pods before the first event.
	origin := time.Now().Add(time.Second)
	return runOnEachSide(ctx, sides, func(s *side, ctx context.Context) error { return s.runScript(ctx, origin) })
}

func runOnEachSide(ctx context.Context, sides []*side, step func(*side, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range sides {
		group.Go(func() error {
			if err := step(s, ctx); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			return nil
		})
	}
	return group.Wait()
}
