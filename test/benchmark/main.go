// Command benchmark compares the cost and the victims of Rescheduler with
// those of DefaultPreemption, in one run, on the real scheduler framework.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"

	"github.com/go-logr/logr"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/features"

	"kube-rescheduler.dev/rescheduler/test/framework/fakecluster"
)

type options struct {
	seed                  uint64
	only                  string
	traceNodes, tracePods string
	chart, profile        string
	skipStock             bool
}

func main() {
	// Imported Kubernetes packages add their own flags to flag.CommandLine.
	flags := flag.NewFlagSet("benchmark", flag.ExitOnError)
	var o options
	flags.Uint64Var(&o.seed, "seed", 1, "seed of the random clusters and preemptors")
	flags.StringVar(&o.only, "only", "", "run only the scenarios that match this regular expression; the table of lost work is named '"+replayName+"'")
	flags.StringVar(&o.traceNodes, "trace-nodes", "", "node list (CSV) of Alibaba's cluster-trace-gpu-v2023")
	flags.StringVar(&o.tracePods, "trace-pods", "", "a pod list (CSV) of the same trace")
	flags.StringVar(&o.chart, "chart", "", "draw the ratios in this SVG file")
	flags.StringVar(&o.profile, "cpuprofile", "", "write a CPU profile to this file; PostFilter's samples carry the label side")
	flags.BoolVar(&o.skipStock, "skip-stock", false, "run only Rescheduler, for profiling")
	_ = flags.Parse(os.Args[1:]) // With ExitOnError, Parse returns no error.
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	if o.skipStock && o.chart != "" {
		return errors.New("-chart draws ratios to the stock side, so it excludes -skip-stock")
	}
	if (o.traceNodes == "") != (o.tracePods == "") {
		return errors.New("-trace-nodes and -trace-pods go together")
	}
	only, err := regexp.Compile(o.only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	scenarios, err := o.selectScenarios(only)
	if err != nil {
		return err
	}
	replaysTrace := o.traceNodes != "" && only.MatchString(replayName)
	if len(scenarios) == 0 && !replaysTrace {
		return fmt.Errorf("no scenario matches %q; those of the trace need -trace-nodes and -trace-pods", o.only)
	}
	if o.profile != "" {
		file, err := os.Create(o.profile)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // pprof reports a truncated profile.
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	// On one thread, with collection left to the pauses between preemptors,
	// the process's CPU time during a call is that call's own.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1)
	klog.SetLogger(logr.Discard())

	ctx := context.Background()
	if len(scenarios) > 0 {
		if err := o.runScenarios(ctx, scenarios); err != nil {
			return err
		}
	}
	if !replaysTrace {
		return nil
	}
	if err := setPodGroupsEnabled(false); err != nil {
		return err
	}
	return o.runReplays(ctx)
}

func (o options) runScenarios(ctx context.Context, scenarios []scenario) (err error) {
	var rows []row
	printHeader(o.seed)
	for _, s := range scenarios {
		if err := setPodGroupsEnabled(s.podGroups); err != nil {
			return err
		}
		r, load := row{name: s.name}, s.build(rand.New(rand.NewPCG(o.seed, 0)))
		if !o.skipStock {
			r.baseline, err = measure(ctx, s, load, "stock", fakecluster.DefaultPreemptionProfile)
			if err != nil {
				return fmt.Errorf("%s, stock: %w", s.name, err)
			}
		}
		r.candidate, err = measure(ctx, s, load, "ours", s.configuration)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		r.print()
		rows = append(rows, r)
	}
	if o.chart == "" {
		return nil
	}
	return os.WriteFile(o.chart, renderChart(rows), 0o644)
}

func setPodGroupsEnabled(enabled bool) error {
	return utilfeature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(features.GenericWorkload): enabled})
}

func (o options) selectScenarios(only *regexp.Regexp) ([]scenario, error) {
	all := listScenarios()
	if o.traceNodes != "" {
		s, err := loadTraceScenario(o.traceNodes, o.tracePods)
		if err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return slices.DeleteFunc(all, func(s scenario) bool { return !only.MatchString(s.name) }), nil
}
