package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

// Cost is a disruption cost in CPU-hours.
type Cost float64

// NewCost converts the planner's integer, and keeps four decimal places.
func NewCost(cost int64) Cost { return Cost(math.Round(policy.ToCPUHours(cost)*1e4) / 1e4) }

func (c Cost) String() string { return fmt.Sprintf("%.2f", float64(c)) }

// PodCost is what evicting one pod costs.
type PodCost struct {
	// Size is in CPU equivalents.
	Size           float64 `json:"size"`
	LostSeconds    int64   `json:"lostSeconds"`
	DisruptionCost Cost    `json:"disruptionCost"`
	// GroupSize and GroupCost are set if the eviction breaks a group.
	GroupSize int  `json:"groupSize,omitempty"`
	GroupCost Cost `json:"groupCost,omitempty"`
}

// NewVictims describes a plan's victims. The result is never nil, so that it encodes as an array.
func NewVictims(plan *planner.Plan, listPDBNames func(*v1.Pod) []string) []Pod {
	victims := make([]Pod, len(plan.VictimCosts))
	for i, cost := range plan.VictimCosts {
		victims[i] = newPricedPod(cost, listPDBNames)
	}
	return victims
}

// NewSpared describes the pods that a plan spares.
func NewSpared(pods []planner.SparedPod, listPDBNames func(*v1.Pod) []string) (spared []Pod) {
	for _, pod := range pods {
		described := newPricedPod(pod.PodCost, listPDBNames)
		described.SparedBecause = pod.Why
		spared = append(spared, described)
	}
	return spared
}

func newPricedPod(c planner.PodCost, listPDBNames func(*v1.Pod) []string) Pod {
	pod := NewPod(c.Pod)
	pod.PDBs = listPDBNames(c.Pod)
	pod.Cost = &PodCost{float64(c.Size) / 1000, int64(c.LostTime.Seconds()), NewCost(c.Cost), c.GroupSize, NewCost(c.GroupCost)}
	return pod
}

var costHeader = []string{"POD", "PRIORITY", "SIZE", "TIME LOST", "COST"}

func (p Pod) formatCostCells(more ...string) []string {
	lost, cost := "-", p.Cost.DisruptionCost.String()
	if p.Cost.LostSeconds > 0 {
		lost = duration.HumanDuration(time.Duration(p.Cost.LostSeconds) * time.Second)
	}
	if p.Cost.GroupSize > 0 {
		cost += fmt.Sprintf(" (group of %d: %s)", p.Cost.GroupSize, p.Cost.GroupCost)
	}
	return append([]string{p.String(), strconv.Itoa(int(p.Priority)), planner.FormatSize(int64(math.Round(p.Cost.Size * 1000))), lost, cost}, more...)
}

func (p *printer) printVictims(pods []Pod) {
	rows := [][]string{append(costHeader, "NODE", "CONTROLLER", "PDB")}
	for _, pod := range pods {
		rows = append(rows, pod.formatCostCells(pod.Node, formatOrDash(pod.Controller), formatOrDash(strings.Join(pod.PDBs, ","))))
	}
	p.printTable(rows)
}

func (p *printer) printSpared(pods []Pod) {
	const maxRows = 10
	rows := [][]string{append(costHeader, "BECAUSE")}
	for _, pod := range pods[:min(len(pods), maxRows)] {
		rows = append(rows, pod.formatCostCells(pod.SparedBecause))
	}
	p.printTable(rows)
	if len(pods) > maxRows {
		p.printLine(plain, "  and %d more, which -o json lists", len(pods)-maxRows)
	}
}
