package evaluate

import (
	"fmt"
	"math"

	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

// noiseFactor is the margin in units of the square root of the summed squares
// of all evictions' weights. For a count, that is the root of both sides' sum.
const noiseFactor = 2

// CheckEvictions compares the number and the CPU of the victims, summed over the comparisons.
func CheckEvictions(comparisons ...Comparison) []Violation {
	var violations []Violation
	for _, measure := range []struct {
		unit     string
		weighPod func(trace.Pod) float64
	}{
		{"pods", func(trace.Pod) float64 { return 1 }},
		{"CPUs", func(pod trace.Pod) float64 { return float64(pod.CPU) }},
	} {
		var baseline, candidate weightSum
		for _, c := range comparisons {
			// An eviction loop under stock would hide any excess in the other seeds.
			if c.Baseline.Settled || len(comparisons) == 1 {
				baseline.addVictims(c.Baseline, measure.weighPod)
				candidate.addVictims(c.Candidate, measure.weighPod)
			}
		}
		if margin := noiseFactor * math.Sqrt(baseline.squares+candidate.squares); candidate.total > baseline.total+margin {
			violations = append(violations, Violation{Rule: RuleEvictions, Message: fmt.Sprintf(
				"%.0f %s were evicted, and %.0f under stock; the margin is %.1f", candidate.total, measure.unit, baseline.total, margin)})
		}
	}
	return violations
}

type weightSum struct{ total, squares float64 }

func (s *weightSum) addVictims(t *trace.Trace, weighPod func(trace.Pod) float64) {
	for _, pod := range t.Pods {
		if pod.Evicted {
			weight := weighPod(pod)
			s.total += weight
			s.squares += weight * weight
		}
	}
}
