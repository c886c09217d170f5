// Package report formats the results of comparisons.
package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"kube-rescheduler.dev/rescheduler/test/compare/evaluate"
	"kube-rescheduler.dev/rescheduler/test/compare/script"
)

// Row is one seed, or the total of all seeds.
type Row struct {
	Label       string
	Comparisons []evaluate.Comparison
	Violations  []evaluate.Violation
}

type column struct {
	heading string
	value   func(*evaluate.Summary) int
}

var commonColumns = []column{
	{"Running", func(s *evaluate.Summary) int { return s.RunningCount }},
	{"Upper tiers", func(s *evaluate.Summary) int { return s.UpperRunningCount }},
	{"Median wait (s)", func(s *evaluate.Summary) int { return int(s.FindWaitQuantile(0.5).Seconds()) }},
	{"Max wait (s)", func(s *evaluate.Summary) int { return int(s.FindWaitQuantile(1).Seconds()) }},
	{"Evictions", func(s *evaluate.Summary) int { return s.EvictionCount }},
	{"CPUs evicted", func(s *evaluate.Summary) int { return s.EvictedCPU }},
	{"Time lost (s)", func(s *evaluate.Summary) int { return int(s.LostRunningTime.Seconds()) }},
	{"Pauses", func(s *evaluate.Summary) int { return s.PausedWorkloadCount }},
	{"Paused refusals", func(s *evaluate.Summary) int { return s.PausedRejections }},
	{"Wasted rounds", func(s *evaluate.Summary) int { return s.WastedRounds }},
}

var secondSchedulerColumns = []column{
	{"Evictions by default", func(s *evaluate.Summary) int { return s.DefaultSchedulerEvictionCount }},
	{"Evictions by second", func(s *evaluate.Summary) int { return s.SecondSchedulerEvictionCount }},
	{"Holds", func(s *evaluate.Summary) int { return s.HoldCount }},
	{"Failed pods", func(s *evaluate.Summary) int { return s.FailedCount }},
}

// WriteTable writes the rows as a Markdown table. Each cell is "stock / ours".
func WriteTable(out io.Writer, mode script.Mode, rows []Row) error {
	columns := commonColumns
	if mode == script.ModeSecondScheduler {
		columns = slices.Concat(columns, secondSchedulerColumns)
	}
	headings := []string{"Seed"}
	for _, column := range columns {
		headings = append(headings, column.heading)
	}
	var cellRows [][]string
	for _, row := range rows {
		var baseline, candidate evaluate.Summary
		for _, c := range row.Comparisons {
			baseline.AddTrace(c.Script, c.Baseline)
			candidate.AddTrace(c.Script, c.Candidate)
		}
		cells := []string{row.Label}
		for _, column := range columns {
			cells = append(cells, fmt.Sprintf("%d / %d", column.value(&baseline), column.value(&candidate)))
		}
		cellRows = append(cellRows, append(cells, FormatResult(row.Violations)))
	}
	return WriteMarkdown(out, append(headings, "Result"), cellRows)
}

// WriteMarkdown writes a table with aligned columns.
func WriteMarkdown(out io.Writer, headings []string, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	for _, cells := range append([][]string{headings, slices.Repeat([]string{"---"}, len(headings))}, rows...) {
		fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| "))
	}
	return table.Flush()
}

// FormatResult returns "pass", or "FAIL" and the violated rules.
func FormatResult(violations []evaluate.Violation) string {
	if len(violations) == 0 {
		return "pass"
	}
	var rules []string
	for _, violation := range violations {
		rules = append(rules, string(violation.Rule))
	}
	slices.Sort(rules)
	return "FAIL: " + strings.Join(slices.Compact(rules), ", ")
}
