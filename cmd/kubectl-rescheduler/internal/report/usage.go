package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
)

const barWidth = 32

// Usage is the allocation of one resource of a node. CPU is in millicores.
type Usage struct {
	Resource    v1.ResourceName `json:"resource"`
	Allocatable int64           `json:"allocatable"`
	// Remaining is requested by the pods that keep running, and Freed by victims and terminating pods.
	Remaining int64 `json:"staying"`
	Freed     int64 `json:"freed"`
	// Requested is what the pod itself needs.
	Requested int64 `json:"requested"`
}

func (p *printer) printUsage(resources []Usage) {
	width := 0
	for _, u := range resources {
		width = max(width, len(u.Resource))
	}
	for _, u := range resources {
		p.write(plain, fmt.Sprintf("  %-*s  before  ", width, u.Resource))
		p.printBar(u, u.Freed, red, "▒")
		p.write(plain, fmt.Sprintf("  %-*s  after   ", width, ""))
		p.printBar(u, u.Requested, green, "▓")
	}
	p.write(plain, fmt.Sprintf("  %-*s          █ remaining  ", width, ""))
	p.write(red, "▒ freed  ")
	p.write(green, "▓ this pod  ")
	p.printLine(plain, "· free")
}

// printBar draws the pods that stay, then an amount that is visible however small.
func (p *printer) printBar(u Usage, amount int64, c color, block string) {
	total := float64(max(1, u.Allocatable, u.Remaining+u.Freed, u.Remaining+u.Requested))
	countCells := func(n int64) int { return min(max(int(math.Round(barWidth*float64(n)/total)), 0), barWidth) }
	remaining, filled := countCells(u.Remaining), countCells(u.Remaining+amount)
	if amount > 0 {
		remaining = min(remaining, barWidth-1)
		filled = max(filled, remaining+1)
	}
	filled = max(filled, remaining)
	p.write(plain, strings.Repeat("█", remaining))
	p.write(c, strings.Repeat(block, filled-remaining))
	p.printLine(plain, "%s  %s of %s", strings.Repeat("·", barWidth-filled), u.format(u.Remaining+amount), u.format(u.Allocatable))
}

func (u Usage) format(amount int64) string {
	unit, suffix := 1.0, ""
	switch {
	case u.Resource == v1.ResourceCPU:
		return strconv.FormatFloat(float64(amount)/1000, 'f', -1, 64)
	case u.Resource != v1.ResourceMemory && u.Resource != v1.ResourceEphemeralStorage && !v1helper.IsHugePageResourceName(u.Resource):
	case u.Allocatable >= 1<<30:
		unit, suffix = 1<<30, "Gi"
	default:
		unit, suffix = 1<<20, "Mi"
	}
	return strconv.FormatFloat(math.Round(100*float64(amount)/unit)/100, 'f', -1, 64) + suffix
}
