package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"time"
)

type row struct {
	name                string
	baseline, candidate result
}

func (r result) computeMeanMilliseconds() float64 {
	return float64(r.cpu) / float64(time.Millisecond) / float64(r.calls)
}

func (r result) formatPerPlan(total int64, format string) string {
	if r.plans == 0 {
		return "-"
	}
	return fmt.Sprintf(format, float64(total)/float64(r.plans))
}

func (r row) computeRatio() float64 {
	return r.baseline.computeMeanMilliseconds() / r.candidate.computeMeanMilliseconds()
}

const columns = "| %-47s | %15s | %7s | %10s | %15s | %11s | %9s | %11s | %12s | %6s |\n"

// The table is Markdown, printed a row at a time because a run takes minutes.
func printHeader(seed uint64) {
	fmt.Printf("Seed %d. Pairs are stock / Rescheduler. CPU and allocations are means for a PostFilter call,\n"+
		"and victims and their top priority for a plan.\n\n", seed)
	fmt.Printf(columns, "Scenario", "CPU ms", "Ratio", "First call", "Allocations", "Heap MiB", "Plans", "Victims", "Top priority", "Proven")
	fmt.Printf(columns, "---", "--:", "--:", "--:", "--:", "--:", "--:", "--:", "--:", "--:")
}

func (r row) print() {
	pair := func(value func(result) string) string {
		if r.baseline.calls == 0 { // -skip-stock is set.
			return "- / " + value(r.candidate)
		}
		return value(r.baseline) + " / " + value(r.candidate)
	}
	fmt.Printf(columns, r.name,
		pair(func(r result) string { return formatNumber(r.computeMeanMilliseconds()) }),
		formatRatio(r.computeRatio()),
		formatRatio(float64(r.baseline.first)/float64(r.candidate.first)),
		pair(func(r result) string { return fmt.Sprint(r.allocations / uint64(r.calls)) }),
		pair(func(r result) string { return fmt.Sprint(r.heap >> 20) }),
		pair(func(r result) string { return fmt.Sprint(r.plans) }),
		pair(func(r result) string { return r.formatPerPlan(int64(r.victims), "%.2f") }),
		pair(func(r result) string { return r.formatPerPlan(r.topPriorities, "%.0f") }),
		r.candidate.formatPerPlan(int64(100*(r.candidate.plans-r.candidate.unproven)), "%.0f%%"))
}

// formatRatio returns "-" if the numerator or the denominator was 0.
func formatRatio(ratio float64) string {
	if ratio == 0 || math.IsNaN(ratio) || math.IsInf(ratio, 0) {
		return "-"
	}
	return formatNumber(ratio) + "x"
}

// formatNumber keeps two digits, or all those before the point.
func formatNumber(x float64) string {
	return fmt.Sprintf("%.*f", max(0, 1-int(math.Floor(math.Log10(x)))), x)
}

// renderChart draws the ratios as bars from 1x, on a logarithmic scale.
func renderChart(rows []row) []byte {
	const labels, decade, line, top = 380.0, 130.0, 20, 44
	var svg bytes.Buffer
	height := top + line*len(rows) + 10
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="880" height="%d" font-family="sans-serif" font-size="12">`+"\n", height)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	svg.WriteString(`<text x="10" y="18" font-weight="bold">CPU for one preemption decision: stock over Rescheduler</text>` + "\n")
	for power := range 4 {
		x := labels + decade*float64(power)
		fmt.Fprintf(&svg, `<path d="M%.0f %d V%d" stroke="#ccc"/><text x="%.0f" y="%d" text-anchor="middle" fill="#555">%.0fx</text>`+"\n",
			x, top-4, height-8, x, top-8, math.Pow10(power))
	}
	for i, r := range rows {
		y, width := top+line*i, decade*math.Log10(r.computeRatio())
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d" text-anchor="end">%s</text>`, labels-50, y+12, html.EscapeString(r.name))
		fmt.Fprintf(&svg, `<rect x="%.1f" y="%d" width="%.1f" height="14" fill="#326ce5"/>`, labels+min(0, width), y+1, math.Abs(width))
		fmt.Fprintf(&svg, `<text x="%.1f" y="%d">%sx</text>`+"\n", labels+max(0, width)+5, y+12, formatNumber(r.computeRatio()))
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
