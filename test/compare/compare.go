package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"kube-rescheduler.dev/rescheduler/test/compare/evaluate"
	"kube-rescheduler.dev/rescheduler/test/compare/report"
	"kube-rescheduler.dev/rescheduler/test/compare/runner"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// outcome is an evaluated seed. If err is set, the script did not run to its end.
type outcome struct {
	runner.Result
	violations []evaluate.Violation
	err        error
}

func (o outcome) hasFailed() bool { return o.err != nil || len(o.violations) > 0 }

// compareSeeds runs and evaluates all seeds, and returns an error if any of them, or their total, fails.
func compareSeeds(ctx context.Context, o options, out io.Writer) error {
	seedRunner := runner.New(o.mode, o.getCandidate(), o.timeScale)
	fmt.Fprintf(out, "Running %d seed(s) from %d in mode %s at time scale %g, at most %d at a time.\n", o.seedCount, o.firstSeed, o.mode, o.timeScale, o.parallelism)

	outcomes := make([]outcome, o.seedCount)
	var outputMutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(o.parallelism)
	for i := range outcomes {
		group.Go(func() error {
			outcomes[i] = evaluateSeed(ctx, seedRunner, o.firstSeed+uint64(i), o.countsOnly)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			outputMutex.Lock()
			defer outputMutex.Unlock()
			writeProgress(out, outcomes[i])
			return saveFiles(o, outcomes[i])
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return writeResults(out, o, outcomes)
}

func (o options) getCandidate() controlplane.Binary {
	if o.stockOnly {
		return controlplane.Stock
	}
	return controlplane.Rescheduler
}

func evaluateSeed(ctx context.Context, seedRunner *runner.Runner, seed uint64, countsOnly bool) outcome {
	result, err := seedRunner.RunSeed(ctx, seed)
	if err != nil {
		return outcome{Result: result, err: err}
	}
	violations := result.CheckCounts()
	if !countsOnly {
		violations = append(violations, result.CheckTimes()...)
	}
	return outcome{Result: result, violations: violations}
}

func writeProgress(out io.Writer, seed outcome) {
	if seed.err != nil {
		fmt.Fprintf(out, "Seed %d: ERROR\n", seed.Script.Seed)
		return
	}
	fmt.Fprintf(out, "Seed %d: %s (ended at %.0fs / %.0fs, events at most %.1fs late)\n", seed.Script.Seed, report.FormatResult(seed.violations),
		seed.Baseline.End.Seconds(), seed.Candidate.End.Seconds(), max(seed.Baseline.MaxEventLag, seed.Candidate.MaxEventLag).Seconds())
}

func (o options) formatSeedDirectory(seed uint64) string {
	return filepath.Join(o.outputDirectory, string(o.mode), fmt.Sprintf("seed-%d", seed))
}

// saveFiles replaces the files of the seed's previous run, if this run is to be kept.
func saveFiles(o options, seed outcome) error {
	if !seed.hasFailed() && !o.keepAll {
		return nil
	}
	files := maps.Clone(seed.Logs)
	if seed.err != nil {
		files["timeline.txt"] = fmt.Sprintln("The script did not run to its end:", seed.err)
	} else {
		files["timeline.txt"] = report.FormatTimeline(seed.Comparison)
	}
	return writeFiles(o.formatSeedDirectory(seed.Script.Seed), files)
}

func writeFiles(directory string, files map[string]string) error {
	err := os.MkdirAll(directory, 0o755)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(directory, name), []byte(content), 0o644))
	}
	return err
}

func writeResults(out io.Writer, o options, outcomes []outcome) error {
	var rows []report.Row
	var failedSeeds []uint64
	total := report.Row{Label: "Total"}
	for _, seed := range outcomes {
		if seed.hasFailed() {
			failedSeeds = append(failedSeeds, seed.Script.Seed)
			writeFailure(out, o, seed)
		}
		if seed.err == nil {
			rows = append(rows, report.Row{
				Label: strconv.FormatUint(seed.Script.Seed, 10), Comparisons: []evaluate.Comparison{seed.Comparison}, Violations: seed.violations,
			})
			total.Comparisons = append(total.Comparisons, seed.Comparison)
			total.Violations = append(total.Violations, seed.violations...)
		}
	}

	var errs []error
	if len(failedSeeds) > 0 {
		errs = append(errs, fmt.Errorf("seeds %v failed", failedSeeds))
	}
	for _, violation := range evaluate.CheckEvictions(total.Comparisons...) {
		total.Violations = append(total.Violations, violation)
		errs = append(errs, fmt.Errorf("over all seeds, %s", violation.Message))
	}
	fmt.Fprint(out, "\nEach cell is stock / ours.\n\n")
	return errors.Join(append(errs, report.WriteTable(out, o.mode, append(rows, total)))...)
}

func writeFailure(out io.Writer, o options, seed outcome) {
	fmt.Fprintf(out, "\nSeed %d failed.\n", seed.Script.Seed)
	if seed.err != nil {
		fmt.Fprintf(out, "  error: %v\n", seed.err)
	}
	for _, violation := range seed.violations {
		fmt.Fprintf(out, "  %s\n", violation)
	}
	fmt.Fprintf(out, "Repeat it with: %s\nFull timeline and scheduler logs: %s\n", o.formatCommand(seed.Script.Seed), o.formatSeedDirectory(seed.Script.Seed))
	if seed.err == nil {
		fmt.Fprint(out, report.FormatExcerpt(seed.Comparison, seed.violations))
	}
}
