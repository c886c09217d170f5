package rescheduler

import (
	"context"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// blockingPlugin keeps the pod named "victim" at Permit or PreBind.
type blockingPlugin struct {
	blocked chan struct{}
	once    sync.Once
}

func (*blockingPlugin) Name() string { return "Blocking" }

// notifyIfVictim reports whether pod is to be blocked, and then closes s.blocked.
func (s *blockingPlugin) notifyIfVictim(pod *v1.Pod) bool {
	if pod.Name == "victim" {
		s.once.Do(func() { close(s.blocked) })
	}
	return pod.Name == "victim"
}

func (s *blockingPlugin) Permit(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) (*fwk.Status, time.Duration) {
	if s.notifyIfVictim(pod) {
		return fwk.NewStatus(fwk.Wait), time.Hour
	}
	return nil, 0
}

func (*blockingPlugin) PreBindPreFlight(context.Context, fwk.CycleState, *v1.Pod, string) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	return nil, nil
}

func (s *blockingPlugin) PreBind(ctx context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) *fwk.Status {
	if s.notifyIfVictim(pod) {
		<-ctx.Done()
		return fwk.AsStatus(context.Cause(ctx))
	}
	return nil
}

func TestVictimThatIsNotBoundYetGoesBackToTheQueue(t *testing.T) {
	for _, point := range []string{"permit", "preBind"} {
		t.Run(point, func(t *testing.T) {
			blocker := &blockingPlugin{blocked: make(chan struct{})}
			f := startScheduler(t, "plugins: {"+point+": {enabled: [{name: Blocking}]}}", blocker)
			f.addNodes(builders.Node("node"))
			f.create(newLowPriorityPod("victim"))
			<-blocker.blocked

			f.create(newHighPriorityPod("preemptor"))
			f.waitUntilBound("preemptor")
			if f.GetPod("victim") == nil {
				t.Fatal("the victim was deleted")
			}
			f.waitForMessage("victim", "Insufficient cpu")
		})
	}
}
