package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/test/framework/lostwork"
)

// The report fits a terminal of 80 columns.
const (
	indent      = "      "
	labelWidth  = 9
	columnWidth = 31
	textWidth   = 73
)

func printParagraph(out io.Writer, text string) {
	for _, line := range wrapText(text, textWidth) {
		fmt.Fprintln(out, indent+line)
	}
}

func printComparison(out io.Writer, s *scenario, baseline, candidate []outcome) {
	fmt.Fprintln(out)
	printRow(out, "", "STOCK KUBE-SCHEDULER", "RESCHEDULER")
	printOutcomes(out, baseline[0], candidate[0])
	if s.followUp != nil {
		fmt.Fprintln(out)
		printParagraph(out, s.followUp.description)
		printOutcomes(out, baseline[1].omitVictimsOf(baseline[0]), candidate[1].omitVictimsOf(candidate[0]))
	}
}

func printOutcomes(out io.Writer, baseline, candidate outcome) {
	printRow(out, "evicted", baseline.describeVictims(), candidate.describeVictims())
	if left, right := baseline.sumLostGPUHours(), candidate.sumLostGPUHours(); left+right > 0 {
		printRow(out, "lost", fmt.Sprintf("%.1f GPU-hours", left), fmt.Sprintf("%.1f GPU-hours", right))
	}
	printRow(out, "pending", baseline.describePreemptors(), candidate.describePreemptors())
}

func printRow(out io.Writer, label, left, right string) {
	leftLines, rightLines := wrapText(left, columnWidth), wrapText(right, columnWidth)
	for i := range max(len(leftLines), len(rightLines)) {
		line := fmt.Sprintf("%s%-*s%-*s  %s", indent, labelWidth, label, columnWidth, getLine(leftLines, i), getLine(rightLines, i))
		fmt.Fprintln(out, strings.TrimRight(line, " "))
		label = ""
	}
}

func getLine(lines []string, i int) string {
	if i < len(lines) {
		return lines[i]
	}
	return ""
}

// wrapText breaks text at its newlines, and between words where a line would be too wide.
func wrapText(text string, width int) []string {
	var lines []string
	for paragraph := range strings.Lines(text) {
		for i, word := range strings.Fields(paragraph) {
			if last := len(lines) - 1; i > 0 && len(lines[last])+1+len(word) <= width {
				lines[last] += " " + word
			} else {
				lines = append(lines, word)
			}
		}
	}
	return lines
}

// omitVictimsOf leaves out the victims of an earlier outcome.
func (o outcome) omitVictimsOf(earlier outcome) outcome {
	o.victims = o.victims[len(earlier.victims):]
	return o
}

func (o outcome) describeVictims() string {
	if len(o.victims) == 0 {
		return "none"
	}
	byPriority := map[int32][]string{}
	for _, victim := range o.victims {
		priority := corev1.PodPriority(victim.Pod)
		byPriority[priority] = append(byPriority[priority], victim.Pod.Name)
	}
	var lines []string
	for _, priority := range slices.Backward(slices.Sorted(maps.Keys(byPriority))) {
		names := slices.Sorted(slices.Values(byPriority[priority]))
		lines = append(lines, fmt.Sprintf("%d of priority %d: %s", len(names), priority, strings.Join(names, ", ")))
	}
	return strings.Join(lines, "\n")
}

func (o outcome) sumLostGPUHours() float64 {
	var total lostwork.Total
	for _, victim := range o.victims {
		total.AddVictim(victim.Pod, victim.Time)
	}
	return total.GPUHours
}

func (o outcome) describePreemptors() string {
	waiting := o.listPendingPreemptors()
	switch {
	case len(o.preemptors) > 1:
		return fmt.Sprintf("%d of %d run", len(o.preemptors)-len(waiting), len(o.preemptors))
	case len(waiting) == 0:
		return "runs on " + o.preemptors[0].Spec.NodeName
	default:
		return "waits" + formatRejection(waiting[0])
	}
}

// formatRejection quotes what the scheduler said about preemption for the pod.
func formatRejection(pod *v1.Pod) string {
	_, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	if scheduled == nil {
		return ""
	}
	message := scheduled.Message
	if _, aboutPreemption, found := strings.Cut(message, "preemption: "); found {
		message = aboutPreemption
	}
	return `: "` + message + `"`
}
