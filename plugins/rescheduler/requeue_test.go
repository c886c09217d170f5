package rescheduler

import (
	"errors"
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func TestRequeuesAtTheEndOfThePreemptionDelay(t *testing.T) {
	f := startScheduler(t, withArgs("preemptionDelay: 1h"))
	f.addNodes(builders.Node("node"))
	f.create(newLowPriorityPod("victim").On("node"), newHighPriorityPod("preemptor"))
	f.waitForMessage("preemptor", "preemptionDelay")
	f.clock.Step(time.Hour)
	f.waitUntilBound("preemptor")
}

func TestRequeuesWhenTheRateLimitAllowsAnEviction(t *testing.T) {
	f := startScheduler(t, withArgs("maxEvictionsPerMinute: 1"))
	f.addNodes(builders.Node("node").CPU("8"))
	f.create(newLowPriorityPod("victim").On("node").Times(2), newHighPriorityPod("first"))
	f.waitUntilBound("first")
	f.create(newHighPriorityPod("second"))
	f.waitForMessage("second", "maxEvictionsPerMinute")
	f.clock.Step(time.Minute)
	f.waitUntilBound("second")
}

func TestGetsOneRoundAfterEachPause(t *testing.T) {
	f := startScheduler(t, withArgs("maxWastedRounds: 1"))
	// A replacement takes each victim's capacity before the victim is deleted.
	victims := 0
	f.InjectReactor("delete", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
		victims++
		f.create(newLowPriorityPod(fmt.Sprint("victim-", victims)).On("node"))
		return false, nil, nil
	})
	f.addNodes(builders.Node("node"))
	f.create(newLowPriorityPod("victim-0").On("node"), newHighPriorityPod("preemptor"))

	for round, pause := range []time.Duration{5 * time.Minute, 10 * time.Minute, 20 * time.Minute} {
		f.waitForMessage("preemptor", fmt.Sprintf("paused until %s, because %d round(s)", f.clock.Now().Add(pause).UTC().Format(time.RFC3339), round+1))
		if f.GetPod(fmt.Sprint("victim-", round+1)) == nil {
			t.Fatalf("round %d evicted more than one pod", round+1)
		}
		f.clock.Step(pause)
	}
}

func TestPreemptorThatCannotBeBoundDoesNotBlockAReplacement(t *testing.T) {
	f := startScheduler(t, "")
	f.InjectReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if action.(clienttesting.CreateAction).GetObject().(*v1.Binding).Name == "preemptor" {
			return true, nil, errors.New("denied")
		}
		return false, nil, nil
	})
	f.addNodes(builders.Node("large").Zone("east"), builders.Node("small").Zone("east").CPU("1"), builders.Node("west").Zone("west").CPU("1"))
	blocker := newLowPriorityPod("blocker").CPU("1").Label("app", "noisy").OwnedBy("ReplicaSet", "noisy")
	replacement := blocker.Copy("replacement").PinnedTo("small")
	f.create(blocker.On("small"), newHighPriorityPod("preemptor").AntiAffinity(v1.LabelTopologyZone, "app", "noisy"))
	f.waitUntil("the deletion of pod blocker", func() bool { return f.GetPod("blocker") == nil })

	// Each denied binding clears the nomination.
	f.create(replacement)
	f.waitUntilBound("replacement")
}
