package history

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func TestPauseDoublesToAnHour(t *testing.T) {
	f, pod := newFixture(t), newPod()
	f.wasteRound(pod)
	f.wasteRound(pod)
	for _, minutes := range []time.Duration{5, 10, 20, 40, 60, 60} {
		f.wasteRound(pod)
		f.expectPause(pod, minutes*time.Minute)
		f.advance(minutes*time.Minute - time.Second)
		f.expectPause(pod, time.Second)
		f.advance(time.Second)
	}
}

func TestWhatCountsAsWasted(t *testing.T) {
	for name, test := range map[string]struct {
		end      func(f *fixture, pod *v1.Pod)
		expected int
	}{
		"a lower pod took the capacity": {func(f *fixture, pod *v1.Pod) { f.store.EndRound(pod.UID, Wasted) }, 1},
		"a peer took the capacity":      {func(f *fixture, pod *v1.Pod) { f.store.EndRound(pod.UID, NotWasted) }, 0},
		"the kubelet rejected the pod":  {func(f *fixture, pod *v1.Pod) { f.finish(f.bind(pod, v1.PodPending), v1.PodFailed) }, 1},
		"the rejected pod was deleted at once": {func(f *fixture, pod *v1.Pod) {
			f.store.ObservePodRemoved(f.bind(pod, v1.PodPending))
			f.store.ObserveFinalStatus(pod.UID, nil)
		}, 1},
		"a higher pod canceled the binding": {func(f *fixture, pod *v1.Pod) {
			f.store.RecordCanceledBinding("higher", pod.UID)
			f.store.EndRound(pod.UID, Wasted)
		}, 0},
		"the pod succeeded before it was seen running": {func(f *fixture, pod *v1.Pod) { f.finish(f.bind(pod, v1.PodPending), v1.PodSucceeded) }, 0},
		"the pod failed within a minute": {func(f *fixture, pod *v1.Pod) {
			pod = f.bind(pod, v1.PodRunning)
			f.advance(59 * time.Second)
			f.finish(pod, v1.PodFailed)
		}, 1},
		"the pod failed after a minute": {func(f *fixture, pod *v1.Pod) {
			pod = f.bind(pod, v1.PodRunning)
			f.advance(time.Minute)
			f.finish(pod, v1.PodFailed)
		}, 0},
		"the pod was deleted, and nobody used the capacity": {func(f *fixture, pod *v1.Pod) { f.store.ObservePodRemoved(pod) }, 1},
		"the pod was deleted, and a lower pod used the capacity": {func(f *fixture, pod *v1.Pod) {
			f.store.ObservePodRemoved(pod)
			f.bind(builders.Pod("lower").Obj(), v1.PodRunning)
		}, 1},
		"the pod was deleted, and its successor used the capacity later": {func(f *fixture, pod *v1.Pod) {
			f.store.ObservePodRemoved(pod)
			f.peerNominated = true
			f.advance(time.Hour)
			f.peerNominated = false
			f.bind(newReplica("successor"), v1.PodRunning)
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			test.end(f, f.evict(newReplica("pod")))
			f.advance(successorTimeout)
			f.expectWasted(test.expected)
		})
	}
}

func TestRoundWithoutEvictionIsNeverWasted(t *testing.T) {
	f, pod := newFixture(t), newReplica("pod")
	f.beginRound(pod, f.newVictim())
	f.store.FinishExecution(pod.UID, false, nil)
	f.store.EndRound(pod.UID, Wasted)
	f.expectWasted(0)
}

func TestPodThatIsDeletedDuringItsExecutionIsResolvedAfterIt(t *testing.T) {
	f, pod := newFixture(t), newPod()
	f.beginRound(pod, f.newVictim())
	f.store.ObservePodRemoved(pod)
	f.advance(time.Minute)
	f.store.FinishExecution(pod.UID, true, nil)
	f.advance(time.Second)
	f.expectWasted(1)
	if f.store.Len() != 0 {
		t.Errorf("%d entries are left", f.store.Len())
	}
}

func TestPodsThatAreDeletedTogetherCountOnce(t *testing.T) {
	f := newFixture(t)
	for batch := range 3 {
		var pods []*v1.Pod
		for i := range 10 {
			pods = append(pods, f.evict(newReplica(fmt.Sprint("pod-", batch, i))))
		}
		f.advance(time.Second)
		for _, pod := range pods {
			f.store.ObservePodRemoved(pod)
		}
		f.store.ResolveDeletedSiblings(policy.NewPodPreemptor(newReplica("next")))
		f.expectWasted(batch + 1)
	}
	f.expectPause(newReplica("next"), initialPause)
}

func TestStuckVictimsCountForThePodOnly(t *testing.T) {
	f, pod := newFixture(t), newReplica("pod")
	for range 3 {
		f.store.EndRound(f.evict(pod).UID, WastedForPod)
	}
	f.expectPause(pod, initialPause)
	f.expectPause(newReplica("sibling"), 0)
}

func TestScopeOfAnOwnersCounters(t *testing.T) {
	newDaemon := func(name, node, revision string) *v1.Pod {
		return builders.Pod(name).OwnedBy("DaemonSet", "agent").PinnedTo(node).Label(appsv1.ControllerRevisionHashLabelKey, revision).Obj()
	}
	f := newFixture(t)
	for _, name := range []string{"a", "b", "c"} {
		f.store.ObservePodRemoved(f.wasteRound(newDaemon(name, "node", "1")))
	}
	f.expectPause(newDaemon("next", "node", "1"), initialPause)
	f.expectPause(newDaemon("on-another-node", "other", "1"), 0)
	f.expectPause(newDaemon("of-another-revision", "node", "2"), 0)
	f.expectPause(newReplica("of-another-owner"), 0)

	f.advance(ownerTTL + time.Second)
	if f.store.Len() != 0 {
		t.Errorf("%d entries are left after ownerTTL", f.store.Len())
	}
}

func TestOwnerOpensNoMoreRoundsThanItMayWaste(t *testing.T) {
	f := newFixture(t)
	f.wasteRound(newReplica("wasteful"))
	first := f.evict(newReplica("first"))
	f.evict(newReplica("second"))
	if pause := f.store.CheckPause(policy.NewPodPreemptor(newReplica("third"))); pause == nil || !pause.Until.IsZero() {
		t.Fatalf("the pause is %+v, expected a wait for the open rounds", pause)
	}
	f.ownerChangeCount = 0
	f.bind(first, v1.PodRunning)
	if f.ownerChangeCount == 0 {
		t.Error("a successful round was not reported")
	}
	for i := range 100 {
		f.evict(newReplica(fmt.Sprint("more-", i)))
	}
}

func TestAdmissionDoesNotResetAnOwnerWhosePodsFailEarly(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"a", "b", "c"} {
		f.finish(f.bind(f.evict(newReplica(name)), v1.PodRunning), v1.PodFailed)
	}
	f.expectPause(newReplica("next"), initialPause)

	f.advance(initialPause)
	f.bind(f.evict(newReplica("healthy")), v1.PodRunning)
	f.advance(earlyFailurePeriod)
	if f.store.Len() != 0 {
		t.Errorf("%d entries are left after a pod ran for a minute", f.store.Len())
	}
}

func TestUnknownFinalStatusKeepsTheOwnersCounters(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"a", "b", "unknown", "c"} {
		pod := newReplica(name)
		pod.Spec.RestartPolicy = v1.RestartPolicyNever
		pod = f.bind(f.evict(pod), v1.PodRunning)
		if name == "unknown" {
			f.store.ObservePodRemoved(pod)
			f.store.ObserveFinalStatus(pod.UID, nil)
		} else {
			f.finish(pod, v1.PodFailed)
		}
	}
	f.expectPause(newReplica("next"), initialPause)
}

func TestSchedulerErrorIsADeniedBindingOnlyOnceTheVictimsAreGone(t *testing.T) {
	for _, victimGone := range []bool{false, true} {
		f := newFixture(t)
		victim := f.newVictim()
		pod := f.beginRound(newPod(), victim)
		f.store.FinishExecution(pod.UID, true, nil)
		if victimGone {
			f.store.ObservePodRemoved(victim)
		}
		failed := pod.DeepCopy()
		failed.Status.Conditions = append(failed.Status.Conditions, v1.PodCondition{Type: v1.PodScheduled, Status: v1.ConditionFalse, Reason: v1.PodReasonSchedulerError})
		f.store.ObservePod(pod, failed)
		if denied := f.store.GetState(pod.UID).Round.BindingDenied; denied != victimGone {
			t.Errorf("BindingDenied is %t with victimGone=%t", denied, victimGone)
		}
	}
}

func TestFailedPlansBackOffAndThenExcludeTheVictim(t *testing.T) {
	f, pod := newFixture(t), newPod()
	victim := f.newVictim()
	fail := func(failure Failure) Backoff {
		f.beginRound(pod, victim)
		f.store.FinishExecution(pod.UID, false, &failure)
		return f.store.GetState(pod.UID).Backoff
	}
	for i, seconds := range []time.Duration{1, 2, 4, 8, 16, 32, 60, 60} {
		backoff := fail(Failure{Victim: victim.UID})
		if delay := backoff.RetryAt.Sub(f.clock.Now()); delay != seconds*time.Second {
			t.Errorf("failure %d backs off for %v", i+1, delay)
		}
		if excluded := backoff.ExcludedVictims.Has(victim.UID); excluded != (i >= 2) {
			t.Errorf("after failure %d the victim is excluded: %t", i+1, excluded)
		}
	}
	if delay := fail(Failure{DeniedByPDB: true}).RetryAt.Sub(f.clock.Now()); delay != initialBackoff {
		t.Errorf("a denial by a PDB backs off for %v", delay)
	}
	f.advance(exclusionDuration)
	if backoff := f.store.GetState(pod.UID).Backoff; !backoff.RetryAt.IsZero() || len(backoff.ExcludedVictims) > 0 {
		t.Errorf("after exclusionDuration the backoff is %+v", backoff)
	}
	f.expectWasted(0)
}

func TestRejectionsCountBeforeTheirFinalStatusArrives(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"a", "b", "c"} {
		f.store.ObservePodRemoved(f.bind(f.evict(newReplica(name)), v1.PodPending))
	}
	if f.store.CheckPause(policy.NewPodPreemptor(newReplica("next"))) == nil {
		t.Error("a fourth round may begin")
	}
}

func TestRejectionElsewhereIsNotWastedIfAnotherSchedulersPeerHasTheCapacity(t *testing.T) {
	f := newFixture(t)
	pending := f.evict(newReplica("pod"))
	f.bind(builders.Pod("other").Priority(100).Scheduler("another").Obj(), v1.PodPending)
	bound := pending.DeepCopy()
	bound.Spec.NodeName = "elsewhere"
	f.store.ObservePod(pending, bound)
	f.finish(bound, v1.PodFailed)
	f.expectWasted(0)
}

func TestRejectionIsNotWastedIfAnotherSchedulerBoundAPeerToTheNode(t *testing.T) {
	for name, test := range map[string]struct {
		other    *builders.PodBuilder
		expected int
	}{
		"a peer of another scheduler":      {builders.Pod("other").Priority(100).Scheduler("another"), 0},
		"a lower pod of another scheduler": {builders.Pod("other").Priority(99).Scheduler("another"), 1},
		"a peer of this scheduler":         {builders.Pod("other").Priority(100), 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			bound := f.bind(f.evict(newReplica("pod")), v1.PodPending)
			f.bind(test.other.Obj(), v1.PodPending)
			f.finish(bound, v1.PodFailed)
			f.expectWasted(test.expected)
		})
	}
}
