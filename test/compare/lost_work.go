package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"kube-rescheduler.dev/rescheduler/test/compare/burst"
	"kube-rescheduler.dev/rescheduler/test/compare/script"
)

// modeLostWork runs bursts instead of scripts.
const modeLostWork script.Mode = "lost-work"

// compareLostWork runs one burst at a time. A missed target is printed, and is not an error.
func compareLostWork(ctx context.Context, o options, out io.Writer) error {
	fmt.Fprintf(out, "Running %d seed(s) from %d in mode %s.\n", o.seedCount, o.firstSeed, o.mode)
	var errs []error
	for _, scenario := range []burst.Scenario{burst.GPUJobs, burst.BatchJobs, burst.Services} {
		var results []burst.Result
		fmt.Fprintln(out)
		for i := range uint64(o.seedCount) {
			seed, start := o.firstSeed+i, time.Now()
			result, err := scenario.Run(ctx, seed, o.getCandidate())
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err == nil {
				results, err = append(results, result), result.CheckPending()
			}
			directory := filepath.Join(o.formatSeedDirectory(seed), strings.ReplaceAll(strings.ToLower(scenario.Name), " ", "-"))
			if err != nil || o.keepAll {
				errs = append(errs, writeFiles(directory, map[string]string{"stock.log": result.Baseline.Log, "ours.log": result.Candidate.Log}))
			}
			status := "pass"
			if err != nil {
				status = "FAIL"
				errs = append(errs, fmt.Errorf("%s, seed %d: %w; the scheduler logs are in %s", scenario.Name, seed, err, directory))
			}
			fmt.Fprintf(out, "%s, seed %d: %s (%.0fs)\n", scenario.Name, seed, status, time.Since(start).Seconds())
		}
		errs = append(errs, scenario.WriteTable(out, results))
	}
	return errors.Join(errs...)
}
