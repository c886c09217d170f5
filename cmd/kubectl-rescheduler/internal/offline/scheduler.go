// Package offline runs the scheduler's framework and the planner on a snapshot. It never contacts an API
// server or an extender.
package offline

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	testingclock "k8s.io/utils/clock/testing"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/nominatedfirst"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
)

// Scheduler is a scheduler whose cluster changes only through its methods. It is not safe for concurrent
// use.
type Scheduler struct {
	upstream     *scheduler.Scheduler
	nodeSnapshot *cache.Snapshot
	store        store
	cluster      *planner.Cluster
	history      *history.Store
	pdbs         pdbsByName
	now          time.Time
	profiles     map[string]*profile
	// fallbackProfile serves the pods of other schedulers.
	fallbackProfile *profile
	notes           []string
}

// New loads s into a scheduler that serves schedulerNames, and stops when ctx is canceled.
func New(ctx context.Context, s *snapshot.Cluster, c Config, schedulerNames ...string) (*Scheduler, error) {
	cfg, err := c.resolveProfiles(sets.List(sets.New(schedulerNames...)))
	if err != nil {
		return nil, err
	}
	client := fake.NewSimpleClientset() //nolint:staticcheck // NewClientset parses the whole API schema first.
	factory := informers.NewSharedInformerFactory(client, 0)
	o := &Scheduler{
		nodeSnapshot: cache.NewEmptySnapshot(),
		now:          s.Now,
		profiles:     map[string]*profile{},
		notes:        s.ListMissingDataWarnings(),
	}
	o.store = newStore(factory)
	o.cluster, err = planner.NewCluster(factory, testingclock.NewFakeClock(s.Now), planner.Callbacks{})
	if err != nil {
		return nil, err
	}
	o.upstream, err = scheduler.New(ctx, client, factory, nil,
		func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithProfiles(cfg.Profiles...),
		scheduler.WithPercentageOfNodesToScore(cfg.PercentageOfNodesToScore),
		scheduler.WithFrameworkOutOfTreeRegistry(frameworkruntime.Registry{config.PluginName: o.newStubPlugin, nominatedfirst.Name: nominatedfirst.New}),
		scheduler.WithNodeInfoSnapshot(o.nodeSnapshot),
		scheduler.WithParallelism(int32(runtime.GOMAXPROCS(0))))
	if err != nil {
		return nil, err
	}
	for _, configured := range slices.Backward(cfg.Profiles) {
		o.fallbackProfile, err = newProfile(ctx, o.cluster, o.upstream.Profiles[configured.SchedulerName], configured)
		if err != nil {
			return nil, err
		}
		o.profiles[configured.SchedulerName] = o.fallbackProfile
		for _, key := range s.ListUnavailableKeys(o.fallbackProfile.args.PodGroupKeys) {
			o.addNote("No pod has the label %s of podGroupKeys. If it is an annotation, snapshots omit it, and its groups are priced here as single pods.", key)
		}
		o.cluster.Nominations.RegisterProfile(configured.SchedulerName, false)
	}
	if n := len(cfg.Extenders); n > 0 {
		o.addNote("Extenders are never called. The configuration has %d, which may reject a node that is chosen here.", n)
	}
	for _, name := range schedulerNames {
		if c.loaded == nil && name != v1.DefaultSchedulerName {
			o.addNote("The scheduler %q is assumed to be Rescheduler with default settings; --config gives its own.", name)
		}
	}
	o.restoreHistory(s)
	return o, o.load(s)
}

func (o *Scheduler) load(s *snapshot.Cluster) error {
	// Pending pods are added last, because each bound pod makes the queue scan them.
	var pending []*v1.Pod
	schedulerNames, ownPending := sets.KeySet(o.profiles), sets.New[types.UID]()
	for _, kind := range snapshot.Kinds {
		for _, obj := range s.Objects(kind) {
			switch typed := obj.(type) {
			case *v1.Node:
				obj = hold.HideOwnTaints(typed, schedulerNames)
			case *schedulingv1.PriorityClass:
				if err := o.cluster.TolerationPolicies.Set(typed); err != nil {
					o.addNote("PriorityClass %s protects nothing: %v.", typed.Name, err)
				}
			case *batchv1.Job:
				o.cluster.Workloads.OnJobChanged(nil, typed)
			case *coscheduling.PodGroup:
				o.cluster.Workloads.OnPodGroupChanged(nil, typed)
			case *v1.Pod:
				if typed.Spec.NodeName == "" {
					pending = append(pending, typed)
					if schedulerNames.Has(typed.Spec.SchedulerName) {
						ownPending.Insert(typed.UID)
					}
					continue
				}
			}
			if err := o.store.put(obj); err != nil {
				return err
			}
		}
	}
	for _, pod := range pending {
		// These profiles share one queue, in which a preemptor's nomination already counts.
		if h, ok := hold.Parse(pod); ok && ownPending.Has(h.Preemptor) {
			continue
		}
		if err := o.store.put(pod); err != nil {
			return err
		}
	}
	return o.loadPDBs(s)
}

// Notes lists why the results so far may differ from the live scheduler's.
func (o *Scheduler) Notes() []string {
	return slices.Clone(o.notes)
}

func (o *Scheduler) addNote(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(o.notes, note) {
		o.notes = append(o.notes, note)
	}
}
