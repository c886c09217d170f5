package burst

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"kube-rescheduler.dev/rescheduler/test/compare/report"
	"kube-rescheduler.dev/rescheduler/test/framework/lostwork"
)

// Summary holds the figures of one side, summed over any number of seeds.
type Summary struct {
	lostwork.Total
	sortedWaits []time.Duration
}

// Summarize returns the sums of both sides.
func Summarize(results ...Result) (baseline, candidate Summary) {
	for _, result := range results {
		baseline.addSide(result.Baseline)
		candidate.addSide(result.Candidate)
	}
	return baseline, candidate
}

func (s *Summary) addSide(side Side) {
	for _, eviction := range side.Evictions {
		s.AddVictim(eviction.Pod, eviction.Time)
	}
	s.sortedWaits = slices.AppendSeq(s.sortedWaits, maps.Values(side.Waits))
	slices.Sort(s.sortedWaits)
}

func (s Summary) findWaitSeconds(quantile float64) float64 {
	if len(s.sortedWaits) == 0 {
		return 0
	}
	return s.sortedWaits[int(quantile*float64(len(s.sortedWaits)-1))].Seconds()
}

type column struct {
	heading  string
	value    func(Summary) float64
	hasRatio bool
}

var (
	evictions   = column{"Evictions", func(s Summary) float64 { return float64(s.EvictionCount) }, true}
	evictedCPUs = column{"CPUs evicted", func(s Summary) float64 { return s.EvictedCPUs }, true}
	cpuHours    = column{"CPU-hours lost", func(s Summary) float64 { return s.CPUHours }, true}
	gpuHours    = column{"GPU-hours lost", func(s Summary) float64 { return s.GPUHours }, true}

	columns = []column{
		{"Running", func(s Summary) float64 { return float64(len(s.sortedWaits)) }, false},
		{"Median wait (s)", func(s Summary) float64 { return s.findWaitSeconds(0.5) }, false},
		{"Max wait (s)", func(s Summary) float64 { return s.findWaitSeconds(1) }, false},
		evictions, evictedCPUs, cpuHours, gpuHours,
	}
)

func (c column) formatCell(baseline, candidate Summary) string {
	baselineValue, candidateValue := c.value(baseline), c.value(candidate)
	cell := fmt.Sprintf("%.0f / %.0f", baselineValue, candidateValue)
	if c.hasRatio && candidateValue > 0 {
		cell += fmt.Sprintf(" (%.2fx)", baselineValue/candidateValue)
	}
	return cell
}

// target is met if the candidate's value in column is at most maxFraction of the baseline's.
type target struct {
	description string
	column      column
	maxFraction float64
}

func (s Scenario) formatTargets(baseline, candidate Summary) string {
	var results []string
	for _, t := range s.targets {
		result := "MISSED"
		if t.column.value(candidate) <= t.maxFraction*t.column.value(baseline) {
			result = "met"
		}
		results = append(results, t.description+": "+result)
	}
	return strings.Join(results, "; ")
}

// WriteTable writes a Markdown table with a row for each result and, if there are several, for their total.
func (s Scenario) WriteTable(out io.Writer, results []Result) error {
	fmt.Fprintf(out, "\n%s: %d nodes, %d preemptors. Each cell is stock / ours, and ratios are stock over ours.\n\n", s.Name, s.NodeCount, s.PreemptorCount)
	headings := []string{"Seed"}
	for _, c := range columns {
		headings = append(headings, c.heading)
	}
	formatRow := func(label string, results ...Result) []string {
		baseline, candidate := Summarize(results...)
		cells := []string{label}
		for _, c := range columns {
			cells = append(cells, c.formatCell(baseline, candidate))
		}
		return append(cells, s.formatTargets(baseline, candidate))
	}
	var rows [][]string
	for _, result := range results {
		rows = append(rows, formatRow(strconv.FormatUint(result.Seed, 10), result))
	}
	if len(results) > 1 {
		rows = append(rows, formatRow("Total", results...))
	}
	return report.WriteMarkdown(out, append(headings, "Target"), rows)
}
