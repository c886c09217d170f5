// Command endtoend compares the built scheduler with the stock one as whole
// processes, on the embedded control plane.
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"regexp"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func main() {
	// Imported Kubernetes packages add their own flags to flag.CommandLine.
	flags := flag.NewFlagSet("endtoend", flag.ExitOnError)
	seed := flags.Uint64("seed", 1, "seed of the random clusters")
	only := flags.String("only", "", "run only the workloads that match this regular expression")
	_ = flags.Parse(os.Args[1:]) // With ExitOnError, Parse returns no error.
	if err := run(*seed, *only); err != nil {
		fmt.Fprintln(os.Stderr, "endtoend:", err)
		os.Exit(1)
	}
}

func run(seed uint64, only string) error {
	selected, err := regexp.Compile(only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	fmt.Printf("Seed %d. Pairs are stock / Rescheduler, and ratios stock over Rescheduler.\n\n", seed)
	fmt.Println("| Workload | CPU s | Ratio | Until all run, s | Ratio | Victims | Resident MiB |\n| --- | --: | --: | --: | --: | --: | --: |")
	for _, w := range workloads {
		if !selected.MatchString(w.name) {
			continue
		}
		var results [2]result
		for i, binary := range []controlplane.Binary{controlplane.Stock, controlplane.Rescheduler} {
			results[i], err = measure(ctx, w, seed, binary)
			if err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
		baseline, candidate := results[0], results[1]
		fmt.Printf("| %s | %.1f / %.1f | %.1fx | %.0f / %.0f | %.1fx | %d / %d | %d / %d |\n", w.name,
			baseline.cpu.Seconds(), candidate.cpu.Seconds(), baseline.cpu.Seconds()/candidate.cpu.Seconds(),
			baseline.wall.Seconds(), candidate.wall.Seconds(), baseline.wall.Seconds()/candidate.wall.Seconds(),
			baseline.victims, candidate.victims, baseline.resident>>20, candidate.resident>>20)
	}
	return nil
}

type result struct {
	cpu, wall time.Duration
	victims   int
	resident  int64
}

// measure covers the time from the first arrival until every arrival runs.
func measure(ctx context.Context, w workload, seed uint64, binary controlplane.Binary) (result, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	c, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		return result{}, err
	}
	defer c.Stop()
	existing, pendingPods := w.build(rand.New(rand.NewPCG(seed, 0)))
	if err := c.Create(ctx, existing); err != nil {
		return result{}, err
	}
	if err := c.GrantOptionalPermissions(ctx); err != nil {
		return result{}, err
	}
	// The harness logs more than a scheduler does by default.
	flags := []string{"--v=0"}
	if w.rate != 0 {
		flags = append(flags, fmt.Sprint("--kube-api-qps=", w.rate), fmt.Sprint("--kube-api-burst=", w.rate))
	}
	scheduler, err := c.StartScheduler(ctx, controlplane.SchedulerOptions{Binary: binary, Flags: flags})
	if err != nil {
		return result{}, err
	}
	before, err := scheduler.Metrics(ctx)
	if err != nil {
		return result{}, err
	}
	start := time.Now()
	if err := c.Create(ctx, pendingPods); err != nil {
		return result{}, err
	}
	waiting := pendingPods.Objects()
	err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		for len(waiting) > 0 && controlplane.Running().Met(c.Recorder.Pod(controlplane.Key(waiting[0].(*v1.Pod)))) {
			waiting = waiting[1:]
		}
		return len(waiting) == 0, nil
	})
	if err != nil {
		return result{}, fmt.Errorf("waiting for %s to run: %w", waiting[0].(*v1.Pod).Name, err)
	}
	wall := time.Since(start)
	after, err := scheduler.Metrics(ctx)
	if err != nil {
		return result{}, err
	}
	return result{cpu: after.CPUTime() - before.CPUTime(), wall: wall, victims: len(c.Recorder.Evictions()), resident: after.RSS()}, nil
}
