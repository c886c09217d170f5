package planner_test

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"
)

const (
	checkpointKey   = "kube-rescheduler.dev/last-checkpoint"
	doNotDisruptKey = "karpenter.sh/do-not-disrupt"
	minAvailableKey = "gang.scheduling.koordinator.sh/min-available"
)

// computeReferencePodCost applies the documented formula, in thousandths of a CPU times seconds.
func computeReferencePodCost(pod *v1.Pod) int64 {
	if pod.DeletionTimestamp != nil {
		return 8000*600 - 1
	}
	requests := pod.Spec.Containers[0].Resources.Requests
	size := requests.Cpu().MilliValue() + 125*(requests.Memory().Value()>>30) + 30000*requests.Name(gpu, "").Value()
	downtime, lost := 10*time.Minute, time.Duration(0)
	if pod.Spec.RestartPolicy == v1.RestartPolicyNever {
		lost = now.Sub(pod.Status.StartTime.Time)
		if checkpoint, err := time.Parse(time.RFC3339, pod.Annotations[checkpointKey]); err == nil && !checkpoint.After(now) {
			lost = min(lost, now.Sub(checkpoint))
		}
	} else if len(pod.OwnerReferences) == 0 {
		downtime = 12 * time.Hour
	}
	if len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].Kind == "DaemonSet" {
		downtime = 24 * time.Hour
	}
	cost := (8000+size)*(int64(downtime.Seconds())+*pod.Spec.TerminationGracePeriodSeconds) + size*int64(lost.Seconds())
	if pod.Annotations[doNotDisruptKey] == "true" {
		return 2 * cost
	}
	return cost
}

// computeReferenceDisruption adds the costs of victims, and of the other members of each group that they break.
func (h *harness) computeReferenceDisruption(victims []*v1.Pod) (cost int64) {
	getGroup := func(pod *v1.Pod) (key [2]string) {
		if name := pod.Labels[coscheduling.PodGroupLabel]; name != "" && pod.DeletionTimestamp == nil {
			key = [2]string{pod.Namespace, name}
		}
		return key
	}
	groups := map[[2]string]bool{}
	for _, victim := range victims {
		cost += computeReferencePodCost(victim)
		group := getGroup(victim)
		if group == [2]string{} || groups[group] {
			continue
		}
		groups[group] = true
		survivors := slices.DeleteFunc(listObjects[*v1.Pod](h), func(pod *v1.Pod) bool {
			return getGroup(pod) != group || slices.ContainsFunc(victims, func(v *v1.Pod) bool { return v.UID == pod.UID })
		})
		if victim.Annotations[minAvailableKey] != "2" || len(survivors) < 2 {
			for _, survivor := range survivors {
				cost += computeReferencePodCost(survivor)
			}
		}
	}
	return cost
}
