package history

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	testingclock "k8s.io/utils/clock/testing"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// fixture is a Store with a maxWastedRounds of 3, whose rounds are all on one node.
type fixture struct {
	t     *testing.T
	store *Store
	clock *testingclock.FakeClock

	victimCount, wastedCount, ownerChangeCount int
	peerNominated                              bool
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, clock: testingclock.NewFakeClock(time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC))}
	f.restart()
	return f
}

func (f *fixture) restart(pods ...*v1.Pod) {
	f.store = NewStore(f.clock, Options{
		OnWastedRound:     func(*v1.Pod, bool, bool) { f.wastedCount++ },
		OnOwnerChanged:    func(types.UID) { f.ownerChangeCount++ },
		IsReservedForPeer: func(*v1.Pod, string) bool { return f.peerNominated },
	})
	f.store.RegisterProfile(v1.DefaultSchedulerName, 3)
	f.store.Restore(func() []*v1.Pod { return pods })
}

func (f *fixture) newVictim() *v1.Pod {
	f.victimCount++
	return builders.Pod(fmt.Sprint("victim-", f.victimCount)).On("node").Obj()
}

// beginRound returns pod with the record of a round that has evicted nobody yet.
func (f *fixture) beginRound(pod *v1.Pod, victims ...*v1.Pod) *v1.Pod {
	f.t.Helper()
	preemptor := policy.NewPodPreemptor(pod)
	f.store.ResolveDeletedSiblings(preemptor)
	if pause := f.store.CheckPause(preemptor); pause != nil {
		f.t.Fatalf("pod %s is paused: %+v", pod.Name, pause)
	}
	f.clock.Step(time.Second)
	return withRecord(pod, f.store.BeginRound(preemptor, []string{"node"}, victims))
}

// evict makes a round whose victim is gone at once, and returns pod with its record.
func (f *fixture) evict(pod *v1.Pod) *v1.Pod {
	f.t.Helper()
	victim := f.newVictim()
	pod = f.beginRound(pod, victim)
	f.store.FinishExecution(pod.UID, true, nil)
	f.store.ObservePodRemoved(victim)
	return pod
}

func (f *fixture) wasteRound(pod *v1.Pod) *v1.Pod {
	f.t.Helper()
	pod = f.evict(pod)
	f.store.EndRound(pod.UID, Wasted)
	return pod
}

// bind returns pod as the kubelet reports it in phase.
func (f *fixture) bind(pod *v1.Pod, phase v1.PodPhase) *v1.Pod {
	bound := pod.DeepCopy()
	bound.Spec.NodeName, bound.Status.Phase = "node", phase
	if phase == v1.PodRunning {
		bound.Status.StartTime = new(metav1.NewTime(f.clock.Now()))
		bound.Status.Conditions = append(bound.Status.Conditions, v1.PodCondition{Type: v1.PodReady})
	}
	f.store.ObservePod(pod, bound)
	return bound
}

// finish makes a bound pod leave the cache in a terminal phase.
func (f *fixture) finish(pod *v1.Pod, phase v1.PodPhase) *v1.Pod {
	final := pod.DeepCopy()
	final.Status.Phase = phase
	final.Status.ContainerStatuses = []v1.ContainerStatus{{State: v1.ContainerState{
		Terminated: &v1.ContainerStateTerminated{FinishedAt: metav1.NewTime(f.clock.Now())},
	}}}
	if f.store.ObservePodRemoved(pod) {
		f.store.ObserveFinalStatus(pod.UID, final)
	}
	return final
}

func (f *fixture) advance(d time.Duration) {
	f.clock.Step(d)
	f.store.Resync()
}

func (f *fixture) expectPause(pod *v1.Pod, expected time.Duration) {
	f.t.Helper()
	var actual time.Duration
	if pause := f.store.CheckPause(policy.NewPodPreemptor(pod)); pause != nil {
		actual = pause.Until.Sub(f.clock.Now())
	}
	if actual != expected {
		f.t.Fatalf("pod %s is paused for %v, expected %v", pod.Name, actual, expected)
	}
}

func (f *fixture) expectWasted(expected int) {
	f.t.Helper()
	if f.wastedCount != expected {
		f.t.Fatalf("%d rounds were wasted, expected %d", f.wastedCount, expected)
	}
}

func newPod() *v1.Pod { return builders.Pod("pod").Priority(100).Obj() }

func newReplica(name string) *v1.Pod {
	return builders.Pod(name).Priority(100).OwnedBy("ReplicaSet", "web").Obj()
}

func withRecord(pod *v1.Pod, record Record) *v1.Pod {
	pod = pod.DeepCopy()
	pod.Status.Conditions = []v1.PodCondition{record.Condition()}
	return pod
}
