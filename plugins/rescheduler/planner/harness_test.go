package planner_test

import (
	"context"
	goruntime "runtime"
	"testing"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	clocktesting "k8s.io/utils/clock/testing"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/fakecluster"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// harness is one planner, on a cluster that a test may replace many times.
type harness struct {
	*fakecluster.Cluster
	t                 *testing.T
	cluster           *planner.Cluster
	planner           *planner.Planner
	defaultPreemption *defaultpreemption.DefaultPreemption
	objects           []runtime.Object
	// customFilter, if set, replaces the plugin's Filter with one that the planner does not support.
	customFilter func(fwk.NodeInfo) *fwk.Status
}

// filterOnly replaces the plugin in the profile.
type filterOnly struct {
	filter  *nomination.Filter
	harness *harness
}

func (filterOnly) Name() string { return config.PluginName }

func (f filterOnly) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	if f.harness.customFilter != nil {
		return nil, nil
	}
	return nil, f.filter.Prepare(ctx, state, pod)
}

func (filterOnly) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

func (f filterOnly) Filter(ctx context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	if f.harness.customFilter != nil {
		return f.harness.customFilter(node)
	}
	return nomination.CheckNode(ctx, state, node)
}

func startHarness(t *testing.T, configuration string, fixed ...runtime.Object) *harness {
	t.Helper()
	h := &harness{t: t}
	var err error
	h.Cluster, err = fakecluster.Start(h.context(), configuration, func(ctx context.Context, obj runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		args, err := config.Complete(obj)
		h.must(err)
		h.cluster, err = planner.NewCluster(handle.SharedInformerFactory(), clocktesting.NewFakeClock(now), planner.Callbacks{})
		h.must(err)
		h.planner, err = planner.New(h.cluster, handle, args)
		h.must(err)
		h.defaultPreemption, err = upstream.NewDefaultPreemption(ctx, handle, args)
		h.must(err)
		h.cluster.Nominations.RegisterProfile(handle.ProfileName(), true)
		filter, err := nomination.NewFilter(ctx, h.cluster.Nominations, handle)
		return filterOnly{filter, h}, err
	}, fixed...)
	h.must(err)
	return h
}

func (h *harness) context() context.Context {
	return klog.NewContext(h.t.Context(), logr.Discard())
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// setCluster replaces the cluster.
func (h *harness) setCluster(sources ...builders.Source) {
	h.t.Helper()
	h.Delete(h.objects...)
	h.must(h.Sync(h.context()))
	h.objects = builders.Group(sources).Objects()
	h.Add(h.objects...)
	h.must(h.Sync(h.context()))

	h.waitForHandlers()
}

// waitForHandlers relies on each handler getting its events in order.
func (h *harness) waitForHandlers() {
	// The PDB allows a disruption only once the tracker has seen the Ready pod.
	pdb := builders.PDB("marker").Namespace("marker").MinAvailable(0).CurrentHealthy(1).Obj()
	h.Add(pdb)
	nominated := builders.Pod("nominated").Namespace("marker").With(nominatedTo("nowhere")).Obj()
	ready := builders.Pod("ready").Namespace("marker").OwnedBy("ReplicaSet", "marker").On("nowhere").Obj()
	for present, change := range []func(...runtime.Object){h.Add, h.Delete} {
		change(nominated, ready)
		for !h.hasSeenMarkers(nominated, ready, present == 0) {
			goruntime.Gosched()
		}
	}
	h.Delete(pdb)
	for len(h.cluster.PDBs.MatchingPDBs(ready)) > 0 {
		goruntime.Gosched()
	}
	h.must(h.Sync(h.context()))
}

func (h *harness) hasSeenMarkers(nominated, ready *v1.Pod, present bool) bool {
	h.cluster.PDBs.CountReadyPods()
	pdbs := h.cluster.PDBs.MatchingPDBs(ready)
	return len(pdbs) == 1 && (pdbs[0].DisruptionsAllowed() == 1) == present && (h.cluster.Nominations.GetNode(nominated.UID) != "") == present &&
		(h.cluster.Workloads[0].CountReady(ready.OwnerReferences[0].UID) == 1) == present
}

// newRequest returns nil if the pod fits somewhere.
func (h *harness) newRequest(pod *v1.Pod) *planner.Request {
	h.t.Helper()
	cycle, err := h.Schedule(h.context(), pod)
	h.must(err)
	if cycle.Node != "" {
		return nil
	}
	return &planner.Request{Pod: pod, State: cycle.State, Statuses: cycle.Statuses}
}

func (h *harness) decide(pod *builders.PodBuilder) *planner.Decision {
	h.t.Helper()
	request := h.newRequest(pod.Obj())
	if request == nil {
		h.t.Fatal("the pod fits without preemption")
	}
	decision, err := h.planner.Plan(h.context(), *request)
	h.must(err)
	return decision
}

func withDisruptionsAllowed(disruptions int32) func(*policyv1.PodDisruptionBudget) {
	return func(b *policyv1.PodDisruptionBudget) { b.Status.DisruptionsAllowed = disruptions }
}

func withDeletionIn(d time.Duration) func(*v1.Pod) {
	return func(pod *v1.Pod) { pod.DeletionTimestamp = &metav1.Time{Time: now.Add(d)} }
}

func nominatedTo(node string) func(*v1.Pod) {
	return func(pod *v1.Pod) { pod.Status.NominatedNodeName = node }
}

func listNames(pods []*v1.Pod) []string {
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return names
}
