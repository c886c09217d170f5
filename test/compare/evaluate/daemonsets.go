package evaluate

import (
	"fmt"
	"slices"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

// checkFinalDaemonPods requires a running pod of every DaemonSet on every node of a settled cluster.
func (c Comparison) checkFinalDaemonPods() []Violation {
	var violations []Violation
	for _, w := range c.Script.Workloads {
		if w.Kind != script.DaemonSet || !c.Candidate.Settled {
			continue
		}
		for _, node := range c.Script.ListNodes() {
			if !slices.ContainsFunc(c.Candidate.Pods, func(pod trace.Pod) bool { return pod.Workload == w.Name && pod.Node == node.Name && pod.IsRunning() }) {
				violations = append(violations, Violation{RuleDaemonSet, w.Name, fmt.Sprintf("%s has no running pod on %s in the end", w.Name, node.Name)})
			}
		}
	}
	return violations
}

// checkDaemonReplacements finds stopped DaemonSet pods whose successor is created late or never.
func (c Comparison) checkDaemonReplacements() []Violation {
	var violations []Violation
	for index, pod := range c.Candidate.Pods {
		if pod.TargetNode == "" || pod.Released == trace.Never {
			continue
		}
		replaced := c.Candidate.End
		for _, successor := range c.Candidate.Pods[index+1:] {
			if successor.Workload == pod.Workload && successor.TargetNode == pod.TargetNode {
				replaced = min(replaced, successor.Created)
			}
		}
		if gap := replaced - pod.Released; gap > waitSlack {
			violations = append(violations, Violation{RuleDaemonSet, pod.Workload, fmt.Sprintf(
				"%s stopped on %s at %.1fs, and had no successor for %.0fs; the tolerance is %.0fs",
				pod.Name, pod.TargetNode, pod.Released.Seconds(), gap.Seconds(), waitSlack.Seconds())})
		}
	}
	return violations
}
