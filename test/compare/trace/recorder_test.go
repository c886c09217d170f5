package trace

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func TestRecorderCountsOnlyTheSchedulersEvictions(t *testing.T) {
	deletePod := func(pod *v1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) }
	markPod := func(reason string) func(*v1.Pod) {
		return func(pod *v1.Pod) {
			pod.Status.Conditions = []v1.PodCondition{{Type: v1.DisruptionTarget, Status: v1.ConditionTrue, Reason: reason}}
		}
	}
	for name, test := range map[string]struct {
		updates  []func(*v1.Pod)
		expected bool
	}{
		"preemption":                 {[]func(*v1.Pod){markPod(v1.PodReasonPreemptionByScheduler), deletePod}, true},
		"Eviction API":               {[]func(*v1.Pod){markPod("EvictionByEvictionAPI"), deletePod}, true},
		"scale-down":                 {[]func(*v1.Pod){deletePod}, false},
		"another reason":             {[]func(*v1.Pod){markPod(v1.PodReasonTerminationByKubelet), deletePod}, false},
		"marked but not deleted":     {[]func(*v1.Pod){markPod(v1.PodReasonPreemptionByScheduler)}, false},
		"marked after it is deleted": {[]func(*v1.Pod){deletePod, markPod(v1.PodReasonPreemptionByScheduler)}, false},
	} {
		t.Run(name, func(t *testing.T) {
			recorder := NewRecorder(time.Now())
			pod := builders.Pod("victim").Label(builders.WorkloadLabel, "web").On("node").Obj()
			recorder.OnAdd(pod, true)
			for _, update := range test.updates {
				update(pod)
				recorder.OnUpdate(pod, pod)
			}
			if actual := copyTrace(recorder).Pods[0].Evicted; actual != test.expected {
				t.Errorf("Evicted is %t, expected %t", actual, test.expected)
			}
		})
	}
}

func TestRecorderKeepsPlaceholdersApartFromWorkloads(t *testing.T) {
	recorder := NewRecorder(time.Now())
	preemptor := builders.Pod("web").CPU("3").Obj()
	preemptor.UID = "web-uid"
	placeholder := hold.NewPlaceholder(preemptor, config.DefaultHoldNamespace, v1.DefaultSchedulerName, time.Now())
	recorder.OnAdd(placeholder, false)
	require.Equal(t, Never, copyTrace(recorder).Holds[0].Released)
	recorder.OnDelete(placeholder)

	actual := copyTrace(recorder)
	require.Empty(t, actual.Pods)
	require.Equal(t, preemptor.UID, actual.Holds[0].PreemptorUID)
	require.Equal(t, 3, actual.Holds[0].CPU)
	require.Less(t, actual.Holds[0].Released, Never)
}

func TestRecorderAttributesAVictimToItsFirstPreemptor(t *testing.T) {
	recorder := NewRecorder(time.Now())
	victim := builders.Pod("victim").Label(builders.WorkloadLabel, "web").On("node").Obj()
	victim.DeletionTimestamp = new(metav1.Now())
	victim.Status.Conditions = []v1.PodCondition{{Type: v1.DisruptionTarget, Status: v1.ConditionTrue, Reason: v1.PodReasonPreemptionByScheduler}}
	recorder.OnAdd(victim, false)
	newEvent := func(preemptorUID string, seconds int64) v1.Event {
		return v1.Event{
			Reason: "Preempted", EventTime: metav1.NewMicroTime(time.Unix(seconds, 0)),
			InvolvedObject: v1.ObjectReference{UID: victim.UID}, Message: "Preempted by pod " + preemptorUID + " on node node",
		}
	}
	recorder.RecordEvents([]v1.Event{newEvent("second", 2), newEvent("first", 1)})

	actual := copyTrace(recorder).Pods[0]
	require.EqualValues(t, "first", actual.PreemptorUID)
	require.Equal(t, Never, actual.Released, "a terminating pod keeps its capacity")
}

func TestRecorderCountsNodeWritesButNotRelists(t *testing.T) {
	recorder := NewRecorder(time.Now())
	node, taintedNode := builders.Node("node").Obj(), builders.Node("node").Taint("hold", v1.TaintEffectNoSchedule).Obj()
	taintedNode.ResourceVersion = "2"
	recorder.RecordNodeUpdate(node, node)
	recorder.RecordNodeUpdate(node, taintedNode)

	writes := copyTrace(recorder).NodeWrites
	require.Len(t, writes, 1)
	require.Equal(t, 1, writes[0].TaintCount)
}

func copyTrace(recorder *Recorder) (t Trace) {
	recorder.CopyTo(&t)
	return t
}
