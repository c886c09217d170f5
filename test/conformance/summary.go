package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

type counts struct{ cases, reached, passed, failed, skipped int }

func (t *counts) add(r *result) {
	t.cases++
	if r.reached {
		t.reached++
	}
	switch r.action {
	case "pass":
		t.passed++
	case "skip":
		t.skipped++
	default:
		t.failed++
	}
}

// writeSummary writes a table with a row for each test.
func writeSummary(out io.Writer, rs *results) error {
	const total = "all"
	var rows []string
	countsByTest := map[string]*counts{total: {}}
	for _, r := range rs.listCases() {
		if countsByTest[r.getTopLevelName()] == nil {
			countsByTest[r.getTopLevelName()], rows = &counts{}, append(rows, r.getTopLevelName())
		}
		countsByTest[r.getTopLevelName()].add(r)
		countsByTest[total].add(r)
	}
	slices.Sort(rows)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nTEST\tCASES\tREACHED THE PLUGIN\tPASSED\tFAILED\tSKIPPED")
	for _, row := range append(rows, total) {
		t := countsByTest[row]
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\n", row, t.cases, t.reached, t.passed, t.failed, t.skipped)
	}
	return table.Flush()
}
