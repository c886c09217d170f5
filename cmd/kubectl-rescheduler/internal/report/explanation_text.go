package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

func (e *Explanation) print(p *printer) {
	p.printLine(bold, "%s (priority %d) %s", e.Pod, e.Pod.Priority, e.formatHeadline())
	if e.FitError != "" {
		p.printLine(plain, "  %s", e.FitError)
	}
	e.printWaits(p)
	if e.Plan != nil {
		e.Plan.print(p)
	}
	if len(e.Usage) > 0 {
		p.printHeading("Node %s", e.Node)
		p.printUsage(e.Usage)
	}
	if len(e.Alternatives) > 0 {
		p.printHeading("Alternative plans")
		rows := [][]string{{"NODE", "WORSE BECAUSE OF", "COST", "VICTIMS"}}
		for _, plan := range e.Alternatives {
			rows = append(rows, []string{plan.Node, plan.DecidingCriterion, plan.DisruptionCost.String(), formatOrDash(snapshot.FormatNames(listNames(plan.Victims)))})
		}
		p.printTable(rows)
	}
	e.printReasons(p)
	if e.DefaultPreemption != nil {
		e.DefaultPreemption.print(p)
	}
	p.printNotes(e.Notes)
}

func (e *Explanation) formatHeadline() string {
	switch e.Outcome {
	case Bound:
		return "is already bound to " + e.Node + "."
	case Gated:
		return "is kept out of the scheduling queue."
	case Fits:
		return "fits on " + e.Node + ". No pod is evicted."
	case Waits:
		return "waits for terminating pods to free capacity on " + e.Node + ". No other pod is evicted."
	case Preempts:
		return fmt.Sprintf("would evict %s to run on %s.", formatCount(len(e.Plan.Victims), "pod"), e.Node)
	case Paused:
		return fmt.Sprintf("is paused. After that it would evict %s to run on %s.", formatCount(len(e.Plan.Victims), "pod"), e.Node)
	}
	return "stays pending. No pod is evicted."
}

func (e *Explanation) printWaits(p *printer) {
	if !e.PausedUntil.IsZero() {
		p.printHeading("Paused until %s", e.formatDeadline(e.PausedUntil))
		p.printLine(plain, "  %s of eviction did not let the pod, or others of its controller, run.", formatCount(e.WastedRounds, "round"))
		p.printLine(plain, "  Check what takes the capacity, denies the binding or rejects the pod on its node.")
	} else if e.Outcome == Paused {
		p.printHeading("Paused until a running round of the same controller ends")
		p.printLine(plain, "  Its pods have wasted %s of eviction, and those in progress could reach maxWastedRounds.", formatCount(e.WastedRounds, "round"))
	}
	if !e.DelayedUntil.IsZero() {
		p.printHeading("Delayed until %s", e.formatDeadline(e.DelayedUntil))
		p.printLine(plain, "  The preemptionDelay lets an autoscaler try first.")
	}
	if len(e.Stuck) > 0 {
		p.printHeading("Stuck past their deletion time, so their capacity does not count as free")
		p.printPods(e.Stuck)
	}
	if len(e.Holds) > 0 {
		p.printHeading("Holds")
		rows := [][]string{{"NODE", "HELD FOR", "UNTIL"}}
		for _, h := range e.Holds {
			rows = append(rows, []string{h.Node, cmp.Or(h.Pod, "a deleted pod"), e.formatDeadline(h.Expires)})
		}
		p.printTable(rows)
	}
}

func (e *Explanation) formatDeadline(t time.Time) string {
	if !t.After(e.Time) {
		return "expired"
	}
	return fmt.Sprintf("%s (in %s)", t.UTC().Format(time.RFC3339), t.Sub(e.Time).Round(time.Second))
}

func (plan *Plan) print(p *printer) {
	if len(plan.Victims) > 0 {
		p.printHeading("Victims")
		p.printVictims(plan.Victims)
		if plan.SelectionReason != "" {
			reason, cost, _ := strings.Cut(plan.SelectionReason, " (")
			p.printLine(plain, "  Chosen because %s", reason)
			p.printLine(plain, "  (%s.", cost)
		}
	}
	if len(plan.Spared) > 0 {
		p.printHeading("Spared on %s", plan.Node)
		p.printSpared(plan.Spared)
	}
	if len(plan.Terminating) > 0 {
		p.printHeading("Already terminating")
		p.printPods(plan.Terminating)
	}
}

func (e *Explanation) printReasons(p *printer) {
	if e.Rejection != "" {
		p.printHeading("Reasons")
	}
	if e.Rejection != "" && len(e.Reasons) == 0 {
		p.printLine(plain, "  Preemption: %s", e.Rejection)
	}
	for _, o := range e.Reasons {
		p.printLine(red, "  %s", o.Message)
		p.printLine(plain, "    %s", o.Remedy)
	}
	if len(e.PDBs) > 0 {
		p.printHeading("Blocking PodDisruptionBudgets")
		rows := [][]string{{"PDB", "ALLOWED", "HEALTHY", "DESIRED"}}
		for _, b := range e.PDBs {
			rows = append(rows, []string{b.Namespace + "/" + b.Name, fmt.Sprint(b.DisruptionsAllowed), fmt.Sprint(b.CurrentHealthy), fmt.Sprint(b.DesiredHealthy)})
		}
		p.printTable(rows)
	}
}

func (s *DefaultPreemptionResult) print(p *printer) {
	if s.Plan == nil {
		p.printHeading("DefaultPreemption would evict no pod")
		p.printLine(plain, "  Preemption: %s", s.Rejection)
		return
	}
	p.printHeading("DefaultPreemption would evict %s to run it on %s, with %s and a cost of %s",
		formatCount(len(s.Plan.Victims), "pod"), s.Plan.Node, formatCount(s.Plan.PDBViolations, "PDB violation"), s.Plan.DisruptionCost)
	if len(s.Plan.Victims) > 0 {
		p.printVictims(s.Plan.Victims)
	}
}
