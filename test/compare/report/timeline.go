package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kube-rescheduler.dev/rescheduler/test/compare/evaluate"
	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

type entry struct {
	at     time.Duration
	source string
	text   string
	// workload is empty for an entry that every excerpt includes.
	workload string
	// isDetail marks an entry that no excerpt includes.
	isDetail bool
}

// FormatTimeline returns the workloads, the script's events and all pod changes of both sides.
func FormatTimeline(c evaluate.Comparison) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Seed %d: %d nodes of %d CPUs\n", c.Script.Seed, c.Script.NodeCount, script.NodeCPU)
	for _, w := range c.Script.Workloads {
		fmt.Fprintln(&text, w)
	}
	return text.String() + "\n" + formatEntries(listEntries(c))
}

// FormatExcerpt returns the script's events, the evictions, and the nominations,
// starts and last messages of the workloads that the violations name.
func FormatExcerpt(c evaluate.Comparison, violations []evaluate.Violation) string {
	return formatEntries(slices.DeleteFunc(listEntries(c), func(e entry) bool {
		isNamed := slices.ContainsFunc(violations, func(v evaluate.Violation) bool { return v.Workload == e.workload })
		return e.isDetail || e.workload != "" && !isNamed
	}))
}

func formatEntries(entries []entry) string {
	var text strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&text, "%7.1fs  %-6s  %s\n", e.at.Seconds(), e.source, e.text)
	}
	return text.String()
}

func listEntries(c evaluate.Comparison) []entry {
	entries := slices.Concat(listTraceEntries("stock", c.Baseline), listTraceEntries("ours", c.Candidate))
	for _, event := range c.Script.Events {
		entries = append(entries, entry{at: event.At, source: "SCRIPT", text: event.String()})
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.at, b.at) })
	return entries
}

func listTraceEntries(source string, t *trace.Trace) []entry {
	var entries []entry
	for _, pod := range t.Pods {
		for _, e := range listPodEntries(pod, t) {
			e.source, e.text = source, pod.Name+" "+e.text
			entries = append(entries, e)
		}
	}
	for _, hold := range t.Holds {
		preemptor, _ := t.FindPod(hold.PreemptorUID)
		for _, e := range listHoldEntries(hold) {
			e.source, e.workload, e.text = source, preemptor.Workload, fmt.Sprintf("the hold for %s %s", preemptor.Name, e.text)
			entries = append(entries, e)
		}
	}
	for _, write := range t.NodeWrites {
		entries = append(entries, entry{at: write.At, source: source, text: fmt.Sprintf("%s is updated and has %d taints", write.Node, write.TaintCount)})
	}
	if t.Settled {
		return append(entries, entry{at: t.End, source: source, text: "the cluster has settled"})
	}
	return append(entries, entry{at: t.End, source: source, text: "the cluster has not settled within the timeout"})
}

func listHoldEntries(hold trace.Pod) []entry {
	entries := []entry{{at: hold.Created, text: fmt.Sprintf("is created as %s with %d CPUs and priority %d", hold.Name, hold.CPU, hold.Priority), isDetail: true}}
	previousNode := ""
	for _, status := range hold.Statuses {
		if status.NominatedNode != previousNode {
			entries = append(entries, entry{at: status.At, text: "is on " + cmp.Or(status.NominatedNode, "no node")})
		}
		previousNode = status.NominatedNode
	}
	if hold.Released != trace.Never {
		entries = append(entries, entry{at: hold.Released, text: "is removed"})
	}
	return entries
}

func listPodEntries(pod trace.Pod, t *trace.Trace) []entry {
	entries := []entry{{at: pod.Created, text: "is created", isDetail: true}}
	var previous trace.Status
	for _, status := range pod.Statuses {
		if status.NominatedNode != previous.NominatedNode {
			entries = append(entries, entry{at: status.At, workload: pod.Workload, text: "is nominated to " + cmp.Or(status.NominatedNode, "no node")})
		}
		if status.Message != previous.Message && pod.Priority > script.PriorityLow {
			entries = append(entries, entry{at: status.At, text: "has the message: " + status.Message, isDetail: true})
		}
		previous = status
	}
	if pod.Started != trace.Never {
		entries = append(entries, entry{at: pod.Started, workload: pod.Workload, text: "starts on " + pod.Node, isDetail: pod.Started < 0})
	}
	if pod.Ended < pod.Released && pod.Released != trace.Never && pod.Node != "" {
		entries = append(entries, entry{at: pod.Released, text: "has stopped on " + pod.Node, isDetail: true})
	}
	switch {
	case pod.Evicted:
		preemptor, _ := t.FindPod(pod.PreemptorUID)
		entries = append(entries, entry{at: pod.Ended, text: fmt.Sprintf("is evicted from %s for %s", pod.Node, cmp.Or(preemptor.Name, "an unknown pod"))})
	case pod.Failed:
		entries = append(entries, entry{at: pod.Ended, workload: pod.Workload, text: "is rejected or killed by the kubelet of " + pod.Node})
	case pod.Succeeded:
		entries = append(entries, entry{at: pod.Ended, workload: pod.Workload, text: "succeeds on " + pod.Node})
	case pod.Ended != trace.Never:
		entries = append(entries, entry{at: pod.Ended, workload: pod.Workload, text: "is deleted from " + cmp.Or(pod.Node, "no node")})
	case pod.IsPending():
		entries = append(entries, entry{at: t.End, workload: pod.Workload, text: "is still pending: " + previous.Message})
	}
	return entries
}
