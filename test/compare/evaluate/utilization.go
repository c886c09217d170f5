package evaluate

import (
	"fmt"
	"time"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

// The low tier is evaluated by the CPU of all running pods, because it fills
// whatever the upper tiers leave. Margins are shares of the cluster's CPU.
const (
	finalUtilizationMargin = 0.05
	meanUtilizationMargin  = 0.10
)

func (c Comparison) checkFinalUtilization() []Violation {
	if !c.Candidate.Settled {
		return nil // Terminating pods still hold capacity.
	}
	return c.compareUtilization("in the end", finalUtilizationMargin, func(t *trace.Trace) float64 {
		cpu := 0
		for _, pod := range t.Pods {
			if pod.IsRunning() {
				cpu += pod.CPU
			}
		}
		return float64(cpu)
	})
}

func (c Comparison) checkMeanUtilization() []Violation {
	end := min(c.Baseline.End, c.Candidate.End)
	return c.compareUtilization("on average", meanUtilizationMargin, func(t *trace.Trace) float64 {
		var cpuTime time.Duration
		for _, pod := range t.Pods {
			if from, to := max(pod.Started, 0), min(pod.Ended, end); from < to {
				cpuTime += time.Duration(pod.CPU) * (to - from)
			}
		}
		return cpuTime.Seconds() / end.Seconds()
	})
}

func (c Comparison) compareUtilization(period string, marginShare float64, measureCPU func(*trace.Trace) float64) []Violation {
	expected, actual := measureCPU(c.Baseline), measureCPU(c.Candidate)
	margin := marginShare * float64(c.Script.NodeCount*script.NodeCPU)
	if actual >= expected-margin {
		return nil
	}
	return []Violation{{Rule: RuleUtilization, Message: fmt.Sprintf(
		"running pods had %.0f CPUs %s, and %.0f under stock; the margin is %.1f", actual, period, expected, margin)}}
}
