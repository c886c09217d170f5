package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/fakecluster"
	"kube-rescheduler.dev/rescheduler/test/framework/lostwork"
)

const (
	// replayName is what -only must match to select the table.
	replayName    = "trace replay"
	replayColumns = "| %8s | %5s | %15s | %6s | %15s | %11s | %17s | %17s | %17s | %17s |\n"
)

// capacityPercents are the cluster sizes of the rows, as shares of the trace's peak GPU demand.
var capacityPercents = []int64{90, 75, 60}

// runReplays prints the table of lost work.
func (o options) runReplays(ctx context.Context) error {
	t, err := readTrace(o.traceNodes, o.tracePods, lostwork.GPU)
	if err != nil {
		return err
	}
	peakGPUs := t.computePeakGPUs()
	fmt.Printf("\nReplay of %d pods, which request up to %d GPUs at once. Pairs are stock / Rescheduler, and waits are in seconds.\n\n", len(t.pods), peakGPUs)
	fmt.Printf(replayColumns, "Capacity", "Nodes", "GPU-hours lost", "Ratio", "CPU-hours lost", "Evictions",
		"Mean service wait", "p99 service wait", "Mean batch wait", "p99 batch wait")
	fmt.Printf(replayColumns, slices.Repeat([]any{"--:"}, 10)...)
	for _, percent := range capacityPercents {
		subset := trace{nodes: t.selectLargestNodes((peakGPUs*percent + 99) / 100), pods: t.pods}
		var baseline replayResult
		if !o.skipStock {
			baseline, err = replayTrace(ctx, subset, fakecluster.DefaultPreemptionProfile)
			if err != nil {
				return fmt.Errorf("%s at %d%%, stock: %w", replayName, percent, err)
			}
		}
		candidate, err := replayTrace(ctx, subset, "")
		if err != nil {
			return fmt.Errorf("%s at %d%%: %w", replayName, percent, err)
		}
		formatPair := func(value func(replayResult) float64) string {
			if o.skipStock {
				return fmt.Sprintf("- / %.0f", value(candidate))
			}
			return fmt.Sprintf("%.0f / %.0f", value(baseline), value(candidate))
		}
		fmt.Printf(replayColumns, fmt.Sprint(percent, "%"), fmt.Sprint(len(subset.nodes)),
			formatPair(func(r replayResult) float64 { return r.GPUHours }),
			formatRatio(baseline.GPUHours/candidate.GPUHours),
			formatPair(func(r replayResult) float64 { return r.CPUHours }),
			formatPair(func(r replayResult) float64 { return float64(r.EvictionCount) }),
			formatPair(func(r replayResult) float64 { return computeMeanSeconds(r.serviceWaits) }),
			formatPair(func(r replayResult) float64 { return computeP99Seconds(r.serviceWaits) }),
			formatPair(func(r replayResult) float64 { return computeMeanSeconds(r.batchWaits) }),
			formatPair(func(r replayResult) float64 { return computeP99Seconds(r.batchWaits) }))
	}
	return nil
}

// computePeakGPUs returns the most GPUs that the pods request at one time, if none of them waits.
func (t trace) computePeakGPUs() (peak int64) {
	type change struct {
		at   time.Time
		gpus int64
	}
	var changes []change
	for _, pod := range t.pods {
		gpus := countGPUs(pod.template.Spec.Containers[0].Resources.Requests)
		changes = append(changes, change{pod.createdAt, gpus}, change{pod.deletedAt, -gpus})
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.gpus, b.gpus)) })
	var demand int64
	for _, c := range changes {
		demand += c.gpus
		peak = max(peak, demand)
	}
	return peak
}

// selectLargestNodes returns the fewest nodes that have minGPUs, by descending GPUs, CPUs and memory.
// The largest pods of the trace fit on no other nodes.
func (t trace) selectLargestNodes(minGPUs int64) []*v1.Node {
	nodes := slices.SortedStableFunc(slices.Values(t.nodes), func(a, b *v1.Node) int {
		x, y := a.Status.Allocatable, b.Status.Allocatable
		return cmp.Or(cmp.Compare(countGPUs(y), countGPUs(x)), y.Cpu().Cmp(*x.Cpu()), y.Memory().Cmp(*x.Memory()))
	})
	for i, node := range nodes {
		minGPUs -= countGPUs(node.Status.Allocatable)
		if minGPUs <= 0 {
			return nodes[:i+1]
		}
	}
	return nodes
}

func countGPUs(resources v1.ResourceList) int64 {
	gpus := resources[lostwork.GPU]
	return gpus.Value()
}

func computeMeanSeconds(waits []time.Duration) (mean float64) {
	for _, wait := range waits {
		mean += wait.Seconds() / float64(len(waits))
	}
	return mean
}

func computeP99Seconds(waits []time.Duration) float64 {
	if len(waits) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(waits))[(len(waits)-1)*99/100].Seconds()
}
