package offline

import (
	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	testingclock "k8s.io/utils/clock/testing"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

// restoreHistory reads the pods' records, as the live scheduler does when it starts.
func (o *Scheduler) restoreHistory(s *snapshot.Cluster) {
	o.history = history.NewStore(testingclock.NewFakePassiveClock(s.Now), history.Options{})
	for name, p := range o.profiles {
		o.history.RegisterProfile(name, int(*p.args.MaxWastedRounds))
	}
	o.history.Restore(func() []*v1.Pod { return append(s.All[*v1.Pod](), s.ListFinishedPreemptors()...) })
}

// checkPause returns what keeps pod from a new round of eviction, or nil. The live
// scheduler first finds the outcome of the pod's own open round, so that round defers nothing.
func (o *Scheduler) checkPause(pod *v1.Pod) *history.Pause {
	pause := o.history.CheckPause(policy.NewPodPreemptor(pod))
	if pause != nil && pause.Until.IsZero() && o.history.GetState(pod.UID).Round != nil {
		return nil
	}
	return pause
}

// IsStuck reports whether the planner expects pod, a potential victim of preemptor, never to stop.
func (o *Scheduler) IsStuck(preemptor, pod *v1.Pod) bool {
	node, err := o.nodeSnapshot.Get(pod.Spec.NodeName)
	if err != nil {
		return false
	}
	checker := policy.NewVictimChecker(corev1helpers.PodPriority(preemptor), o.Args(preemptor), o.cluster.TolerationPolicies, nil, o.now)
	return checker.IsStuck(new(policy.NewCandidate(pod, policy.GetReadyStatus(node.Node()))))
}
