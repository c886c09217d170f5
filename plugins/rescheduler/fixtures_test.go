package rescheduler

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/clock"
	testingclock "k8s.io/utils/clock/testing"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/fakecluster"
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	m.Run()
}

// fixture is a running scheduler on a stateful API. Only the plugin uses the fake clock.
type fixture struct {
	*fakecluster.Cluster
	components *components
	t          *testing.T
	clock      *testingclock.FakeClock
}

// asyncClock runs a timer's function on a goroutine, and at once if it is
// overdue, as the real clock does.
type asyncClock struct{ *testingclock.FakeClock }

func (c asyncClock) AfterFunc(d time.Duration, f func()) clock.Timer {
	defer c.Step(0)
	return c.FakeClock.AfterFunc(d, func() { go f() })
}

// startScheduler takes one profile in YAML's flow style, and the plugins that it adds.
func startScheduler(t *testing.T, profile string, extra ...fwk.Plugin) *fixture {
	f := &fixture{t: t, clock: testingclock.NewFakeClock(time.Now().Truncate(time.Second))}
	factory := NewFactoryWithClock(asyncClock{f.clock})
	var err error
	f.Cluster, err = fakecluster.StartWith(t.Context(), fakecluster.Options{
		Config:  "podMaxBackoffSeconds: 1\nprofiles: [{" + profile + "}]",
		Plugins: extra, StatefulAPI: true, SchedulingLoop: true,
		Factory: func(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
			plugin, err := factory(ctx, args, handle)
			if err == nil {
				f.components = plugin.(*Plugin).components
			}
			return plugin, err
		},
	})
	require.NoError(t, err)
	t.Cleanup(f.WaitForShutdown)
	<-f.components.ready
	return f
}

// addNodes returns once the scheduler has them. It must be called only once.
func (f *fixture) addNodes(nodes ...builders.Source) {
	f.t.Helper()
	f.create(nodes...)
	expected := len(builders.Group(nodes).Objects())
	f.waitUntil("the nodes", func() bool { return f.Scheduler.Cache.NodeCount() == expected })
}

func (f *fixture) create(sources ...builders.Source) { f.Add(builders.Group(sources).Objects()...) }

func (f *fixture) isBound(name string) bool {
	pod := f.GetPod(name)
	return pod != nil && pod.Spec.NodeName != ""
}

func (f *fixture) hasScheduledMessage(name, text string) bool {
	_, scheduled := podutil.GetPodCondition(&f.GetPod(name).Status, v1.PodScheduled)
	return scheduled != nil && strings.Contains(scheduled.Message, text)
}

// pollUntil must not poll much faster, or concurrent callers starve the scheduler on a busy machine.
func pollUntil(ctx context.Context, done func() bool) error {
	return wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return done(), nil })
}

func (f *fixture) waitUntil(description string, done func() bool) {
	f.t.Helper()
	if err := pollUntil(f.t.Context(), done); err != nil {
		f.t.Fatalf("waiting for %s: %v", description, err)
	}
}

func (f *fixture) waitUntilBound(name string) {
	f.t.Helper()
	f.waitUntil(name+" to be bound", func() bool { return f.isBound(name) })
}

func (f *fixture) waitForMessage(name, text string) {
	f.t.Helper()
	f.waitUntil(name+" to have the message "+text, func() bool { return f.hasScheduledMessage(name, text) })
}

func newHighPriorityPod(name string) *builders.PodBuilder {
	return builders.Pod(name).Priority(1000).CPU("4")
}

func newLowPriorityPod(name string) *builders.PodBuilder {
	return builders.Pod(name).Priority(1).CPU("4")
}

func withArgs(args string) string {
	return "pluginConfig: [{name: Rescheduler, args: {" + args + "}}]"
}
