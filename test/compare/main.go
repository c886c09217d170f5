// Command compare runs seeded scripts of events on the stock scheduler and on
// Rescheduler, and fails if Rescheduler does worse. See docs/compare.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

type options struct {
	mode            script.Mode
	firstSeed       uint64
	seedCount       int
	parallelism     int
	timeScale       float64
	countsOnly      bool
	stockOnly       bool
	keepAll         bool
	outputDirectory string
}

func main() {
	// Imported Kubernetes packages add their own flags to flag.CommandLine.
	flags := flag.NewFlagSet("compare", flag.ExitOnError)
	var o options
	flags.StringVar((*string)(&o.mode), "mode", string(script.ModeSingleScheduler), "single-scheduler or second-scheduler for scripts, or lost-work for bursts on full clusters")
	flags.Uint64Var(&o.firstSeed, "seed", 1, "first seed")
	flags.IntVar(&o.seedCount, "seeds", 1, "number of consecutive seeds")
	flags.IntVar(&o.parallelism, "parallel", 12, "number of seeds that run concurrently, each on two control planes")
	flags.Float64Var(&o.timeScale, "time-scale", 1, "factor for every duration of a script, above 0 and at most 1")
	flags.BoolVar(&o.countsOnly, "counts-only", false, "skip the rules that depend on time, for a busy machine")
	flags.BoolVar(&o.stockOnly, "stock-only", false, "run the stock scheduler on both sides, to measure the noise")
	flags.BoolVar(&o.keepAll, "keep-all", false, "also keep the timelines and logs of seeds that pass")
	flags.StringVar(&o.outputDirectory, "output-directory", "bin/compare", "directory for timelines and scheduler logs")
	_ = flags.Parse(os.Args[1:]) // With ExitOnError, Parse returns no error.
	if err := o.validate(flags.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(exitUsage)
	}

	// A closed pipe, as with head, must not skip the cleanup.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	compare := compareSeeds
	if o.mode == modeLostWork {
		compare = compareLostWork
	}
	err := compare(ctx, o, os.Stdout)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case interrupted:
		fmt.Fprintln(os.Stderr, "compare: interrupted")
		os.Exit(exitInterrupted)
	case err != nil:
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(exitFailed)
	}
}

func (o options) validate(arguments []string) error {
	switch {
	case len(arguments) > 0:
		return fmt.Errorf("unexpected argument %q", arguments[0])
	case o.mode != script.ModeSingleScheduler && o.mode != script.ModeSecondScheduler && o.mode != modeLostWork:
		return fmt.Errorf("-mode is %q, expected %s, %s or %s", o.mode, script.ModeSingleScheduler, script.ModeSecondScheduler, modeLostWork)
	case o.seedCount < 1 || o.parallelism < 1:
		return fmt.Errorf("-seeds (%d) and -parallel (%d) must be at least 1", o.seedCount, o.parallelism)
	case o.timeScale > 0 && o.timeScale <= 1:
		return nil
	default:
		return errors.New("-time-scale must be above 0 and at most 1")
	}
}

// formatCommand returns the command that repeats one seed with the same options.
func (o options) formatCommand(seed uint64) string {
	flags := fmt.Sprintf("-time-scale %g", o.timeScale)
	if o.countsOnly {
		flags += " -counts-only"
	}
	if o.stockOnly {
		flags += " -stock-only"
	}
	return fmt.Sprintf("make compare MODE=%s SEED=%d COMPARE_FLAGS='%s'", o.mode, seed, flags)
}
