package history

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

func (f *fixture) recordPause(pod *v1.Pod) (_ *v1.Pod, isNew bool) {
	preemptor := policy.NewPodPreemptor(pod)
	record, isNew := f.store.RecordPause(preemptor, f.store.CheckPause(preemptor).Until)
	return withRecord(pod, record), isNew
}

func TestCountersSurviveARestart(t *testing.T) {
	f, pod := newFixture(t), newPod()
	for range 3 {
		pod = f.evict(pod)
		f.restart(pod)
		f.store.EndRound(pod.UID, Wasted)
	}
	f.expectPause(pod, initialPause)
}

func TestPauseIsRecordedOnce(t *testing.T) {
	f, pod := newFixture(t), newPod()
	for range 3 {
		f.wasteRound(pod)
	}
	paused, first := f.recordPause(pod)
	_, second := f.recordPause(pod)
	f.restart(paused)
	f.expectPause(pod, initialPause)
	if _, afterRestart := f.recordPause(pod); !first || second || afterRestart {
		t.Errorf("the pause was new: %t, %t, and after a restart %t", first, second, afterRestart)
	}
}

func TestRestoredRoundHasEvictedOnlyIfAVictimShowsIt(t *testing.T) {
	f := newFixture(t)
	victim := f.newVictim()
	terminating := victim.DeepCopy()
	terminating.DeletionTimestamp = new(metav1.Now())
	pod := f.beginRound(newPod(), victim)
	for name, test := range map[string]struct {
		others   []*v1.Pod
		expected bool
	}{"running": {[]*v1.Pod{victim}, false}, "terminating": {[]*v1.Pod{terminating}, true}, "gone": {nil, true}} {
		f.restart(append(test.others, pod)...)
		if actual := f.store.GetState(pod.UID).Round.Evicted; actual != test.expected {
			t.Errorf("with a victim that is %s, Evicted is %t", name, actual)
		}
	}
}

func TestOwnersCountersAreRestoredFromItsFinishedPods(t *testing.T) {
	for name, lastPhase := range map[string]v1.PodPhase{"rejected": v1.PodPending, "failed early": v1.PodRunning} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			var pods []*v1.Pod
			run := func(name string, lastPhase, finalPhase v1.PodPhase) {
				pods = append([]*v1.Pod{f.finish(f.bind(f.evict(newReplica(name)), lastPhase), finalPhase)}, pods...)
				f.restart(pods...)
			}
			run("earlier", lastPhase, v1.PodFailed)
			run("successful", v1.PodRunning, v1.PodSucceeded)
			for _, name := range []string{"a", "b", "c"} {
				run(name, lastPhase, v1.PodFailed)
			}
			f.expectPause(newReplica("next"), initialPause)

			f.advance(initialPause)
			run("late", v1.PodRunning, v1.PodSucceeded)
			if f.store.Len() != 0 {
				t.Errorf("%d entries are left after a successful round", f.store.Len())
			}
		})
	}
}

func TestOwnersPauseIsRestoredFromRoundsThatOverlapped(t *testing.T) {
	for name, overlap := range map[string]int{"a successor precedes the final status": 1, "all rounds are open at once": 2} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			var bound, failed []*v1.Pod
			for _, name := range []string{"a", "b", "c"} {
				bound = append(bound, f.bind(f.evict(newReplica(name)), v1.PodPending))
				for len(bound) > overlap || name == "c" && len(bound) > 0 {
					rejected := f.finish(bound[0], v1.PodFailed)
					rejected.Status.ContainerStatuses = nil
					bound, failed = bound[1:], append(failed, rejected)
				}
			}
			f.expectPause(newReplica("next"), initialPause)
			f.restart(failed...)
			f.expectPause(newReplica("next"), initialPause)
		})
	}
}

func TestResetByAPodThatIsGoneIsRestored(t *testing.T) {
	f := newFixture(t)
	run := func(name string, finalPhase v1.PodPhase) *v1.Pod {
		return f.finish(f.bind(f.evict(newReplica(name)), v1.PodRunning), finalPhase)
	}
	failed := []*v1.Pod{run("a", v1.PodFailed), run("b", v1.PodFailed)}
	run("deleted", v1.PodSucceeded)
	f.restart(append(failed, run("c", v1.PodFailed))...)
	f.expectPause(newReplica("next"), 0)
}

func TestOwnersPauseIsRestoredFromAPodThatFailedDuringIt(t *testing.T) {
	f, pod := newFixture(t), newReplica("pod")
	for range 3 {
		f.wasteRound(pod)
	}
	paused, _ := f.recordPause(pod)
	f.restart(f.finish(f.bind(paused, v1.PodPending), v1.PodFailed))
	f.expectPause(newReplica("next"), initialPause)
}

func TestPauseThatASuccessEndedIsNotRestored(t *testing.T) {
	f := newFixture(t)
	slow := f.evict(newReplica("slow"))
	siblings := []*v1.Pod{f.evict(newReplica("a")), f.evict(newReplica("b")), f.evict(newReplica("c"))}
	for _, pod := range siblings {
		f.store.EndRound(pod.UID, Wasted)
	}
	paused, _ := f.recordPause(siblings[0])
	f.advance(time.Second)
	f.restart(paused, f.bind(slow, v1.PodRunning))
	f.expectPause(paused, 0)
}

func TestStandbyFollowsTheLeader(t *testing.T) {
	leader, standby, pod := newFixture(t), newFixture(t), newPod()
	leader.wasteRound(pod)
	leader.wasteRound(pod)
	victim := leader.newVictim()
	standby.store.ObservePod(pod, leader.beginRound(pod, victim))
	standby.store.ObservePodRemoved(victim)
	standby.store.EndRound(pod.UID, Wasted)
	standby.expectPause(pod, initialPause)
}

func TestAnotherSchedulersRecordIsIgnored(t *testing.T) {
	f := newFixture(t)
	foreign := f.evict(newReplica("pod"))
	foreign.Spec.SchedulerName = "another"
	f.restart(foreign)
	f.store.ObservePod(nil, foreign)
	if f.store.Len() != 0 {
		t.Errorf("the Store has %d entries", f.store.Len())
	}
}
