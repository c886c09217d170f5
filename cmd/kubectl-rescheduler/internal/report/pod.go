package report

import (
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
)

// Pod is a pod as a report shows it.
type Pod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Priority  int32  `json:"priority"`
	Node      string `json:"node,omitempty"`
	// Controller is KIND/NAME.
	Controller string `json:"controller,omitempty"`
	// PDBs are the PodDisruptionBudgets that cover a victim.
	PDBs []string `json:"budgets,omitempty"`
	// Cost is set for a victim, and for a pod that a plan spares.
	Cost *PodCost `json:"cost,omitempty"`
	// SparedBecause completes the sentence "It was not chosen because".
	SparedBecause string `json:"sparedBecause,omitempty"`
}

// NewPod describes a pod.
func NewPod(pod *v1.Pod) Pod {
	p := Pod{Namespace: pod.Namespace, Name: pod.Name, Priority: corev1helpers.PodPriority(pod), Node: pod.Spec.NodeName}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		p.Controller = owner.Kind + "/" + owner.Name
	}
	return p
}

// NewPods describes pods with their PDBs. The result is never nil, so that it encodes as an array.
func NewPods(pods []*v1.Pod, listPDBNames func(*v1.Pod) []string) []Pod {
	described := make([]Pod, len(pods))
	for i, pod := range pods {
		described[i] = NewPod(pod)
		described[i].PDBs = listPDBNames(pod)
	}
	return described
}

func (p Pod) String() string {
	return p.Namespace + "/" + p.Name
}

func (p *printer) printPods(pods []Pod) {
	rows := [][]string{{"POD", "PRIORITY", "NODE", "CONTROLLER", "PDB"}}
	for _, pod := range pods {
		rows = append(rows, []string{pod.String(), strconv.Itoa(int(pod.Priority)), pod.Node, formatOrDash(pod.Controller), formatOrDash(strings.Join(pod.PDBs, ","))})
	}
	p.printTable(rows)
}

func listNames(pods []Pod) []string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.String()
	}
	return names
}
