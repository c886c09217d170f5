package reason

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
)

// RedactName returns name, or "" if the object is not in readerNamespace.
func RedactName(readerNamespace, namespace, name string) string {
	if namespace != readerNamespace {
		return ""
	}
	return name
}

// FormatNames joins a few results of RedactName, in a stable order.
func FormatNames(names []string) string {
	const maxNames = 5
	visible := slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return name == "" })
	parts := slices.Clone(visible[:min(len(visible), maxNames)])
	if len(visible) > maxNames {
		parts = append(parts, fmt.Sprintf("%d more", len(visible)-maxNames))
	}
	if len(visible) < len(names) {
		parts = append(parts, "one or more in another namespace")
	}
	return strings.Join(parts, ", ")
}

// IdentifyPod returns pod's name, or its UID if it is not in readerNamespace.
func IdentifyPod(readerNamespace string, pod *v1.Pod) string {
	return cmp.Or(RedactName(readerNamespace, pod.Namespace, pod.Name), "pod "+string(pod.UID))
}

// FormatPods lists a few pods with their priorities.
func FormatPods(readerNamespace string, pods ...*v1.Pod) string {
	const maxPods = 10
	var parts []string
	for _, pod := range pods[:min(len(pods), maxPods)] {
		parts = append(parts, fmt.Sprintf("%s (priority %d)", IdentifyPod(readerNamespace, pod), corev1helpers.PodPriority(pod)))
	}
	if len(pods) > maxPods {
		parts = append(parts, fmt.Sprintf("and %d more", len(pods)-maxPods))
	}
	return strings.Join(parts, ", ")
}
