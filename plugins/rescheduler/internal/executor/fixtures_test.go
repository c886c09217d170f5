package executor

import (
	"context"
	"fmt"
	"path"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	testingclock "k8s.io/utils/clock/testing"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/holdcontroller"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/requeue"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/preflight"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/fakecluster"
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	m.Run()
}

// fixture is a synchronous Executor, and a plan with two victims that needs every step.
// The victim "covered" has a PDB that allows one disruption. "plain" belongs to another scheduler.
type fixture struct {
	*fakecluster.Cluster
	t                         *testing.T
	executor                  *Executor
	preemptor, covered, plain *v1.Pod
	activated                 activationRecorder
}

// activationRecorder receives the name of each requeued pod.
type activationRecorder chan string

func (r activationRecorder) Activate(_ klog.Logger, pods map[string]*v1.Pod) {
	for _, pod := range pods {
		r <- pod.Name
	}
}

// noopPlugin replaces Rescheduler in the profile.
type noopPlugin struct{}

func (noopPlugin) Name() string { return config.PluginName }

func newFixture(t *testing.T, more ...runtime.Object) *fixture {
	f := &fixture{
		t: t, activated: make(activationRecorder, 16),
		preemptor: builders.Pod("preemptor").Priority(1000).Obj(),
		covered:   builders.Pod("covered").Label("app", "covered").On("node").Obj(),
		plain:     builders.Pod("plain").Scheduler("another").On("node").Obj(),
	}
	pdb := builders.PDB("covered").Selects("app", "covered").MinAvailable(0).CurrentHealthy(1).Obj()
	var err error
	f.Cluster, err = fakecluster.StartWith(t.Context(), fakecluster.Options{
		Factory: f.buildExecutor, StatefulAPI: true,
		Objects: append(more, builders.Node("node").Obj(), f.preemptor, f.covered, f.plain, pdb),
	})
	require.NoError(t, err)
	require.NoError(t, f.executor.Permissions.Refresh(t.Context(), f.API, config.DefaultHoldNamespace))
	f.waitUntil("the PDB to allow a disruption", func() bool {
		f.executor.PDBs.Resync()
		return f.executor.PDBs.HasSynced() && f.getDisruptionsAllowed() == 1
	})
	go f.executor.Requeuer.Run(t.Context())
	go f.executor.Holds.Run(t.Context())
	t.Cleanup(f.executor.Holds.Stop)
	f.ClearActions()
	return f
}

func (f *fixture) buildExecutor(_ context.Context, object runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	factory, clock := handle.SharedInformerFactory(), testingclock.NewFakeClock(time.Now())
	args, err := config.Complete(object)
	require.NoError(f.t, err)
	cluster, err := planner.NewCluster(factory, clock, planner.Callbacks{})
	require.NoError(f.t, err)
	holds, err := holdcontroller.New(factory, holdcontroller.Options{
		Client: handle.ClientSet().CoreV1(), Namespace: config.DefaultHoldNamespace, SchedulerNames: sets.New(handle.ProfileName()),
		Clock: clock, IsPermitted: func() bool { return true },
	})
	require.NoError(f.t, err)
	_, err = factory.Core().V1().Pods().Informer().AddEventHandler(upstream.NewEventHandler(holds.ObservePod))
	require.NoError(f.t, err)
	pods := factory.Core().V1().Pods().Lister()
	f.executor = &Executor{
		Handle: handle, Args: args, Clock: clock, Client: NewClient(handle.ClientSet()), Pods: pods,
		PDBs: cluster.PDBs, Victims: cluster.Victims, History: history.NewStore(clock, history.Options{}), Holds: holds,
		Permissions: &preflight.PermissionCache{}, RateLimiter: &RateLimiter{}, Requeuer: requeue.New(clock, f.activated, pods),
	}
	f.executor.History.RegisterProfile(handle.ProfileName(), int(*args.MaxWastedRounds))
	return noopPlugin{}, nil
}

// executePlan lists the covered victim last, so that its position cannot explain an early eviction.
func (f *fixture) executePlan() {
	f.t.Helper()
	execution, rejection := f.executor.Admit(Request{
		Preemptor: policy.NewPodPreemptor(f.preemptor), Placements: []Placement{{f.preemptor, "node"}},
		Plan: &planner.Plan{Node: "node", Victims: []*v1.Pod{f.plain, f.covered}},
	})
	require.Nil(f.t, rejection)
	execution.Execute(f.t.Context())
}

// onEviction calls react for each eviction. An error that it returns replaces the eviction.
func (f *fixture) onEviction(react func() error) {
	f.InjectReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if action.GetSubresource() != "eviction" {
			return false, nil, nil
		}
		err := react()
		return err != nil, nil, err
	})
}

// listWrites formats the write requests so far as "VERB RESOURCE NAME".
func (f *fixture) listWrites() (writes []string) {
	for _, action := range f.Actions() {
		var name string
		switch action := action.(type) {
		case clienttesting.PatchAction:
			name = action.GetName()
		case clienttesting.DeleteAction:
			name = action.GetName()
		case clienttesting.CreateAction:
			name = action.GetObject().(metav1.Object).GetName()
		default:
			continue
		}
		if action.GetNamespace() == config.DefaultHoldNamespace {
			name = "placeholder"
		}
		writes = append(writes, fmt.Sprint(action.GetVerb(), " ", path.Join(action.GetResource().Resource, action.GetSubresource()), " ", name))
	}
	return writes
}

func (f *fixture) getDisruptionsAllowed() int {
	return f.executor.PDBs.MatchingPDBs(f.covered)[0].DisruptionsAllowed()
}

func (f *fixture) getState() history.PreemptorState {
	return f.executor.History.GetState(f.preemptor.UID)
}

func (f *fixture) waitUntil(description string, done func() bool) {
	f.t.Helper()
	require.Eventually(f.t, done, time.Minute, time.Millisecond, "waiting for %s", description)
}

func (f *fixture) expectRequeued(name string) {
	f.t.Helper()
	f.waitUntil("the requeue of pod "+name, func() bool { return len(f.activated) > 0 })
	require.Equal(f.t, name, <-f.activated)
}
