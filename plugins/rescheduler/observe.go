package rescheduler

import (
	"context"
	"math"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/metrics"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// observe lets DefaultPreemption act, and reports the planner's decision beside its choice.
func (p *Plugin) observe(ctx context.Context, request planner.Request) (*fwk.PostFilterResult, *fwk.Status) {
	result, status, _ := p.compare(ctx, request, func(beforeSearch func(*v1.Pod)) (*fwk.PostFilterResult, *fwk.Status, []*v1.Pod) {
		return upstream.RunPostFilter(ctx, p.defaultPreemption, request.State, request.Pod, request.Statuses, beforeSearch)
	})
	return result, status
}

// findObservedPlan returns DefaultPreemption's choice as a plan, so that a second scheduler
// in Observe mode has holds and the limit on rounds.
func (p *Plugin) findObservedPlan(ctx context.Context, request planner.Request, paused bool) (*planner.Plan, *result, error) {
	if paused {
		return nil, &result{kind: resultRejected}, nil
	}
	nomination, status, plan := p.compare(ctx, request, func(beforeSearch func(*v1.Pod)) (*fwk.PostFilterResult, *fwk.Status, []*v1.Pod) {
		return p.selector.SelectForPod(ctx, request.State, request.Pod, request.Statuses, beforeSearch)
	})
	if plan != nil {
		return plan, nil, nil
	}
	r := &result{kind: resultRejected, message: strings.TrimPrefix(status.Message(), messagePrefix)}
	if !status.IsRejected() {
		return nil, nil, status.AsError()
	}
	if nomination == nil {
		r.kind = resultWaiting
	}
	return nil, r, nil
}

// withDefaultPreemptionRules returns a copy of args under which DefaultPreemption's choices are executed unchanged.
func withDefaultPreemptionRules(args *config.ReschedulerArgs) *config.ReschedulerArgs {
	changed := *args
	changed.BudgetOverridePriority, changed.PreemptionDelay, changed.MaxGracePeriodSeconds = new(int32(math.MinInt32)), config.Duration{}, nil
	return &changed
}

// compare calls runDefaultPreemption, and also returns its choice as a plan, or nil.
func (p *Plugin) compare(ctx context.Context, request planner.Request,
	runDefaultPreemption func(beforeSearch func(*v1.Pod)) (*fwk.PostFilterResult, *fwk.Status, []*v1.Pod)) (*fwk.PostFilterResult, *fwk.Status, *planner.Plan) {
	logger := klog.FromContext(ctx)
	// The planner goes first: DefaultPreemption's evictions would change the PDBs.
	var decision *planner.Decision
	result, status, victims := runDefaultPreemption(func(latest *v1.Pod) {
		if !p.components.beginAttempt(ctx) {
			return
		}
		request.Pod = latest
		var err error
		decision, err = p.search(ctx, request)
		if err != nil {
			logger.Error(err, "Could not make a plan to compare", "pod", klog.KObj(latest))
		}
	})
	var actual *planner.Plan
	if status.IsSuccess() {
		actual = p.planner.DescribePlan(result.NominatedNodeName, victims)
	}
	if decision != nil && (actual != nil || decision.Plan != nil) {
		reportComparison(logger, request.Pod, decision, actual)
	}
	return result, status, actual
}

// reportComparison compares decision with actual, which is DefaultPreemption's plan or nil.
func reportComparison(logger klog.Logger, pod *v1.Pod, decision *planner.Decision, actual *planner.Plan) {
	planned := decision.Plan
	values := []any{"pod", klog.KObj(pod)}
	for _, side := range []struct {
		name string
		plan *planner.Plan
	}{{metrics.ByRescheduler, planned}, {metrics.ByDefaultPreemption, actual}} {
		if side.plan == nil {
			continue
		}
		values = append(values, side.name+"Node", side.plan.Node, side.name+"Victims", klog.KObjSlice(side.plan.Victims),
			side.name+"BudgetViolations", side.plan.Cost.Violations,
			side.name+"Cost", planner.FormatCost(side.plan.Cost.Disruption), side.name+"VictimCosts", formatCosts(side.plan.VictimCosts))
		if spared := side.plan.Spared; len(spared) > 0 {
			values = append(values, "spared", klog.KObj(spared[0].Pod), "sparedCost", spared[0].String(), "sparedBecause", spared[0].Why)
		}
		metrics.ObservedViolations.Add(side.plan.Cost.Violations, side.name)
		if planned != nil && actual != nil {
			metrics.ObservedVictims.Add(len(side.plan.Victims), side.name)
		}
	}
	var outcome string
	switch {
	case planned == nil:
		outcome, values = metrics.OutcomeOnlyDefaultPreemption, append(values, "obstacles", decision.Message())
	case actual == nil:
		outcome = metrics.OutcomeOnlyRescheduler
	default:
		outcome = []string{metrics.OutcomeLowerCost, metrics.OutcomeSameCost, metrics.OutcomeHigherCost}[1+planned.Cost.Compare(actual.Cost)]
	}
	metrics.ObservedPlans.Inc(outcome)
	logger.Info("Observed a preemption", append(values, "outcome", outcome)...)
}

// formatCosts keeps a JSON log from encoding whole pods.
func formatCosts(costs []planner.PodCost) []string {
	texts := make([]string, len(costs))
	for i, cost := range costs {
		texts[i] = cost.String()
	}
	return texts
}
