package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kube-rescheduler.dev/rescheduler/test/compare/burst"
	"kube-rescheduler.dev/rescheduler/test/compare/evaluate"
	"kube-rescheduler.dev/rescheduler/test/compare/runner"
	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// TestNotWorseThanStock compares counts only, because other tests compete for the CPU.
func TestNotWorseThanStock(t *testing.T) {
	var output strings.Builder
	err := compareSeeds(t.Context(), options{
		mode: script.ModeSingleScheduler, firstSeed: 1, seedCount: 3, parallelism: 3, timeScale: 0.1, countsOnly: true, outputDirectory: "../../bin/compare",
	}, &output)
	t.Log(output.String())
	if err != nil {
		t.Error(err)
	}
}

// TestBurstRunsAllPreemptors compares counts only: on so few nodes, both sides can lose the same work.
func TestBurstRunsAllPreemptors(t *testing.T) {
	scenario := burst.GPUJobs
	scenario.NodeCount, scenario.PreemptorCount = 12, 9
	result, err := scenario.Run(t.Context(), 1, controlplane.Rescheduler)
	require.NoError(t, err)
	var output strings.Builder
	require.NoError(t, scenario.WriteTable(&output, []burst.Result{result}))
	t.Log(output.String())

	require.Len(t, result.Baseline.Waits, scenario.PreemptorCount)
	require.NoError(t, result.CheckPending())
	baseline, candidate := burst.Summarize(result)
	require.Positive(t, baseline.GPUHours)
	require.Positive(t, candidate.GPUHours)
}

// TestSecondScheduler plays a seed that restarts each scheduler. It too compares counts only.
func TestSecondScheduler(t *testing.T) {
	o := options{mode: script.ModeSecondScheduler, firstSeed: 4, timeScale: 0.1, countsOnly: true, outputDirectory: "../../bin/compare"}
	seed := evaluateSeed(t.Context(), runner.New(o.mode, controlplane.Rescheduler, o.timeScale), o.firstSeed, o.countsOnly)
	require.NoError(t, saveFiles(o, seed))
	var output strings.Builder
	err := writeResults(&output, o, []outcome{seed})
	t.Log(output.String())
	require.NoError(t, err)

	// The rules would also pass if a scheduler had never preempted, or if no victim had a known preemptor.
	var summary evaluate.Summary
	summary.AddTrace(seed.Script, seed.Candidate)
	require.Positive(t, summary.DefaultSchedulerEvictionCount)
	require.Positive(t, summary.SecondSchedulerEvictionCount)
}
