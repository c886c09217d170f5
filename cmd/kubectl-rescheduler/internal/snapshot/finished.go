package snapshot

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
)

// ListFinishedPreemptors lists the finished pods that have a preemption record,
// which may begin or end their controller's pause. No other method returns them.
func (s *Cluster) ListFinishedPreemptors() []*v1.Pod {
	return s.finishedPreemptors
}

func (s *Cluster) separateFinishedPods() {
	for _, pod := range s.All[*v1.Pod]() {
		if podutil.IsPodTerminal(pod) && hasRecord(pod) {
			s.finishedPreemptors = append(s.finishedPreemptors, pod)
		}
	}
	kind := getKindOfType[*v1.Pod]()
	s.entries[kind] = slices.DeleteFunc(s.entries[kind], func(e Entry) bool { return podutil.IsPodTerminal(e.Object.(*v1.Pod)) })
}

func hasRecord(pod *v1.Pod) bool {
	_, ok := history.ReadRecord(pod)
	return ok
}
