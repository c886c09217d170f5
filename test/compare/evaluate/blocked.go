package evaluate

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

const sampleInterval = 500 * time.Millisecond

// checkBlockedPods finds pods that stay pending while one node has capacity for them that
// no pod of at least their priority has reserved. It reports one pod of each workload.
func (c Comparison) checkBlockedPods() []Violation {
	type placement struct {
		podUID types.UID
		node   string
	}
	var violations []Violation
	var feasibleSince map[placement]time.Duration
	reportedWorkloads := sets.New[string]()
	for at := time.Duration(0); at <= c.Candidate.End; at += sampleInterval {
		states, previous := buildNodeStates(c.Candidate, at), feasibleSince
		feasibleSince = map[placement]time.Duration{}
		for _, pod := range c.Candidate.Pods {
			if !pod.IsPendingAt(at) {
				continue
			}
			for _, node := range c.listFeasibleNodes(pod, states) {
				since, found := previous[placement{pod.UID, node}]
				if !found {
					since = at
				}
				feasibleSince[placement{pod.UID, node}] = since
				if at-since > waitSlack && !reportedWorkloads.Has(pod.Workload) {
					reportedWorkloads.Insert(pod.Workload)
					violations = append(violations, Violation{RuleBlocked, pod.Workload, fmt.Sprintf(
						"%s (priority %d) was pending for over %.0fs from %.1fs, although %s had unreserved capacity for it",
						pod.Name, pod.Priority, waitSlack.Seconds(), since.Seconds(), node)})
				}
			}
		}
	}
	return violations
}

// listFeasibleNodes returns no node for a pod with a spread constraint, because it does not compute skew.
func (c Comparison) listFeasibleNodes(pod trace.Pod, states map[string]nodeState) []string {
	w := c.Script.FindWorkload(pod.Workload)
	if w.Constraint == script.ZoneSpread || w.Constraint == script.HostSpread {
		return nil
	}
	var nodes []script.Node
	excludedZones := sets.New[string]()
	for _, node := range c.Script.ListNodes() {
		competitors := states[node.Name].listCompetitors(pod)
		if slices.ContainsFunc(competitors, func(other trace.Pod) bool { return hasZoneConflict(w, c.Script.FindWorkload(other.Workload)) }) {
			excludedZones.Insert(node.Zone)
		}
		isSelected := (pod.TargetNode == "" || pod.TargetNode == node.Name) && (w.Constraint != script.FirstZoneOnly || node.Zone == script.FirstZone)
		if isSelected && c.canShareNode(pod, competitors) {
			nodes = append(nodes, node)
		}
	}
	var names []string
	for _, node := range nodes {
		if !excludedZones.Has(node.Zone) {
			names = append(names, node.Name)
		}
	}
	return names
}
