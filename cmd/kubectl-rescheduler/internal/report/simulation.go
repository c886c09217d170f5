package report

import (
	"fmt"
	"strconv"
	"strings"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

// Simulation is the result of the simulate command.
type Simulation struct {
	Run
	// DefaultPreemption is the same run with DefaultPreemption.
	DefaultPreemption *Run     `json:"stock,omitempty"`
	Notes             []string `json:"notes,omitempty"`
}

// Run is the result of scheduling the new pods and their victims' replacements until no pod can be placed.
type Run struct {
	Summary    Summary     `json:"summary"`
	Placements []Placement `json:"placements"`
	Pending    []Pending   `json:"pending"`
}

// Summary counts a run. Evicted is the sum of VictimsPlaced, VictimsPending and VictimsNotReplaced.
type Summary struct {
	Created int `json:"arrived"`
	Placed  int `json:"placed"`
	Pending int `json:"pending"`

	Evicted            int  `json:"evicted"`
	VictimsPlaced      int  `json:"victimsPlaced"`
	VictimsPending     int  `json:"victimsPending"`
	VictimsNotReplaced int  `json:"victimsLost"`
	PDBViolations      int  `json:"budgetViolations"`
	DisruptionCost     Cost `json:"disruptionCost"`
}

// Placement is a pod that gets a node.
type Placement struct {
	Pod Pod `json:"pod"`
	// Replacement marks the pod that a controller makes for a victim. It keeps
	// the victim's name here.
	Replacement    bool  `json:"replacement,omitempty"`
	Victims        []Pod `json:"victims"`
	PDBViolations  int   `json:"budgetViolations,omitempty"`
	DisruptionCost Cost  `json:"disruptionCost,omitempty"`
	// Spared is the pod on the node that was closest to being chosen.
	Spared []Pod `json:"spared,omitempty"`
}

// Pending is a pod that stays unschedulable.
type Pending struct {
	Pod         Pod    `json:"pod"`
	Replacement bool   `json:"replacement,omitempty"`
	Reason      string `json:"reason"`
	// Rejection is why preemption does not help.
	Rejection string `json:"refusal,omitempty"`
}

// HasDisruption reports whether anything is evicted or left pending.
func (r *Run) HasDisruption() bool {
	return r.Summary.Evicted > 0 || len(r.Pending) > 0
}

func (s *Simulation) print(p *printer) {
	summary := s.Summary
	p.printLine(bold, "%d of %s would run, and %s would be evicted.", summary.Placed, formatCount(summary.Created, "new pod"), formatCount(summary.Evicted, "pod"))
	s.Run.print(p, "")
	runs, header := []*Run{&s.Run}, [][]string(nil)
	if s.DefaultPreemption != nil {
		s.DefaultPreemption.print(p, " with DefaultPreemption")
		runs, header = append(runs, s.DefaultPreemption), [][]string{{"", "RESCHEDULER", "DEFAULTPREEMPTION"}}
	}
	rows := [][]string{{"New pods placed"}, {"New pods pending"}, {"Evictions"},
		{"  placed again"}, {"  left pending"}, {"  not replaced (no controller)"}, {"PDB violations"}, {"Disruption cost (CPU-hours)"}}
	for _, run := range runs {
		summary := run.Summary
		for i, n := range []int{summary.Placed, summary.Pending, summary.Evicted, summary.VictimsPlaced, summary.VictimsPending, summary.VictimsNotReplaced, summary.PDBViolations} {
			rows[i] = append(rows[i], strconv.Itoa(n))
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], summary.DisruptionCost.String())
	}
	p.printHeading("Summary")
	p.printTable(append(header, rows...))
	p.printNotes(s.Notes)
}

func (r *Run) print(p *printer, qualifier string) {
	if len(r.Placements) > 0 {
		p.printHeading("Placed%s, in order", qualifier)
		rows := [][]string{{"POD", "NODE", "EVICTS"}}
		for _, step := range r.Placements {
			rows = append(rows, []string{formatPodName(step.Pod, step.Replacement), step.Pod.Node, formatOrDash(step.formatEvictions())})
		}
		p.printTable(rows)
	}
	var victims, spared []Pod
	for _, step := range r.Placements {
		victims, spared = append(victims, step.Victims...), append(spared, step.Spared...)
	}
	if len(victims) > 0 {
		p.printHeading("Victims%s, in order", qualifier)
		p.printVictims(victims)
	}
	if len(spared) > 0 {
		p.printHeading("Closest to being chosen, at each step")
		p.printSpared(spared)
	}
	if len(r.Pending) == 0 {
		return
	}
	p.printHeading("Pending%s", qualifier)
	type cause struct{ reason, rejection string }
	var causes []cause
	pods := map[cause][]string{}
	for _, pending := range r.Pending {
		c := cause{pending.Reason, pending.Rejection}
		if pods[c] == nil {
			causes = append(causes, c)
		}
		pods[c] = append(pods[c], formatPodName(pending.Pod, pending.Replacement))
	}
	for _, c := range causes {
		p.printLine(red, "  %s", snapshot.FormatNames(pods[c]))
		p.printLine(plain, "    %s", c.reason)
		if c.rejection != "" {
			p.printLine(plain, "    Preemption: %s", c.rejection)
		}
	}
}

func (s Placement) formatEvictions() string {
	names := listNames(s.Victims)
	for i, victim := range s.Victims {
		if victim.Controller == "" {
			names[i] += " (not replaced)"
		}
	}
	text := strings.Join(names, ", ")
	if s.PDBViolations > 0 {
		text += fmt.Sprintf(", with %s", formatCount(s.PDBViolations, "PDB violation"))
	}
	return text
}

func formatPodName(pod Pod, replacement bool) string {
	if replacement {
		return pod.String() + " (victim)"
	}
	return pod.String()
}
