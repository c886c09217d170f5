// Package explain says what the scheduler would do next with one pod, and why.
package explain

import (
	"context"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/offline"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
)

// Options configures an explanation.
type Options struct {
	Config       offline.Config
	Alternatives int
	// Compare adds DefaultPreemption's plan.
	Compare bool
}

type explainer struct {
	result    *report.Explanation
	cluster   *snapshot.Cluster
	scheduler *offline.Scheduler
	pod       *v1.Pod
}

// Pod explains one pod of the snapshot.
func Pod(ctx context.Context, s *snapshot.Cluster, pod *v1.Pod, options Options) (*report.Explanation, error) {
	if err := s.RequireNodes(); err != nil {
		return nil, err
	}
	explanation := &report.Explanation{Pod: report.NewPod(pod), Time: s.Now}
	if pod.Spec.NodeName != "" {
		explanation.Outcome, explanation.Node = report.Bound, pod.Spec.NodeName
		return explanation, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	scheduler, err := offline.New(ctx, s, options.Config, pod.Spec.SchedulerName)
	if err != nil {
		return nil, err
	}
	attempt, err := scheduler.SchedulePod(ctx, pod, offline.Options{Alternatives: options.Alternatives, ListAllSpared: true})
	if err != nil {
		return nil, err
	}
	e := explainer{explanation, s, scheduler, pod}
	e.describeAttempt(attempt)
	if e.result.Node != "" {
		e.result.Usage, err = computeUsage(scheduler, e.result.Node, attempt)
		if err != nil {
			return nil, err
		}
	}
	e.describeHolds()
	if attempt.FitError != "" {
		e.describeWaits(attempt)
		e.describeStuckPods(attempt)
		if options.Compare {
			err = e.compareWithDefaultPreemption(ctx)
		}
	}
	e.result.Notes = scheduler.Notes()
	return explanation, err
}

func (e explainer) describeAttempt(a *offline.Attempt) {
	e.result.FitError, e.result.Rejection = a.FitError, a.Rejection
	switch {
	case a.GateMessage != "":
		e.result.Outcome, e.result.FitError = report.Gated, a.GateMessage
	case a.Node != "":
		e.result.Outcome, e.result.Node = report.Fits, a.Node
	case a.Plan == nil:
		e.result.Outcome = report.Blocked
		e.describeReasons(&a.Decision)
	default:
		e.result.Outcome, e.result.Node, e.result.Plan = report.Preempts, a.Plan.Node, e.describePlan(a.Plan)
		if len(a.Plan.Victims) == 0 {
			e.result.Outcome = report.Waits
		}
		if !a.DefaultPreemption {
			e.result.Plan.SelectionReason = a.Plan.SelectionReason()
		}
		for _, alternative := range a.Alternatives {
			described := e.describePlan(alternative)
			described.DecidingCriterion = alternative.DecidingCriterion(a.Plan)
			e.result.Alternatives = append(e.result.Alternatives, *described)
		}
	}
}

func (e explainer) describePlan(p *planner.Plan) *report.Plan {
	return &report.Plan{
		Node:           p.Node,
		Victims:        report.NewVictims(p, e.scheduler.ListPDBNames),
		Spared:         report.NewSpared(p.Spared, e.scheduler.ListPDBNames),
		Terminating:    report.NewPods(p.Terminating, e.scheduler.ListPDBNames),
		PDBViolations:  p.Cost.Violations,
		DisruptedPods:  p.DisruptedPods,
		DisruptionCost: report.NewCost(p.Cost.Disruption),
		Optimal:        p.Optimal,
	}
}

func (e explainer) compareWithDefaultPreemption(ctx context.Context) error {
	attempt, err := e.scheduler.SchedulePod(ctx, e.pod, offline.Options{DefaultPreemption: true})
	if err != nil {
		return err
	}
	e.result.DefaultPreemption = &report.DefaultPreemptionResult{Rejection: attempt.Rejection}
	if attempt.Plan != nil {
		e.result.DefaultPreemption.Plan = e.describePlan(attempt.Plan)
	}
	return nil
}
