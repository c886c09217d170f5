package holdcontroller

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/clock"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// fixture runs the Controller of the scheduler "own" on synctest's clock, with one pending preemptor.
type fixture struct {
	t         *testing.T
	client    *fake.Clientset
	leader    *Controller
	preemptor *v1.Pod
}

func runWithFixture(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, preemptor: builders.Pod("preemptor").Scheduler("own").CPU("1").Obj()}
		f.client = fake.NewSimpleClientset(f.preemptor)
		f.leader = f.startReplica()
		test(f)
	})
}

func (f *fixture) startReplica() *Controller {
	factory := informers.NewSharedInformerFactory(f.client, 0)
	c, err := New(factory, Options{
		Client: f.client.CoreV1(), Clock: clock.RealClock{}, Namespace: "holds", SchedulerNames: sets.New("own"), IsPermitted: func() bool { return true },
	})
	require.NoError(f.t, err)
	_, err = factory.Core().V1().Pods().Informer().AddEventHandler(upstream.NewEventHandler(c.ObservePod))
	require.NoError(f.t, err)
	factory.Start(f.t.Context().Done())
	synctest.Wait()
	go c.Run(f.t.Context())
	f.t.Cleanup(c.Stop)
	synctest.Wait()
	return c
}

func (f *fixture) place(node string) {
	require.NoError(f.t, f.leader.Place(f.t.Context(), Request{Preemptor: f.preemptor, Node: node, Expires: time.Now().Add(time.Minute)}, false))
}

func (f *fixture) expectHeldNodes(after time.Duration, expected ...string) {
	f.t.Helper()
	time.Sleep(after)
	synctest.Wait()
	pods, err := f.client.CoreV1().Pods("holds").List(f.t.Context(), metav1.ListOptions{})
	require.NoError(f.t, err)
	var actual []string
	for i := range pods.Items {
		actual = append(actual, pods.Items[i].Status.NominatedNodeName)
	}
	require.Equal(f.t, expected, actual)
}

func (f *fixture) countRequests(verb string) (count int) {
	for _, action := range f.client.Actions() {
		if action.Matches(verb, "pods") {
			count++
		}
	}
	return count
}

func TestHoldMovesWithItsPreemptorAndIsReleased(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		for _, node := range []string{"a", "a", "b"} {
			f.place(node)
			f.expectHeldNodes(0, node)
		}
		require.Equal(f.t, 1, f.countRequests("create"))
		require.Equal(f.t, 2, f.countRequests("patch"))
		f.leader.Release(f.preemptor)
		f.expectHeldNodes(0)
	})
}

func TestStandbyKeepsTheLeadersHoldUntilItExpires(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.place("node")
		f.leader.Stop()
		f.startReplica()
		f.expectHeldNodes(time.Minute-time.Second, "node")
		f.expectHeldNodes(resyncPeriod)
	})
}

func TestPlaceAfterThePreemptorsDeletionLeavesNothing(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		require.NoError(f.t, f.client.CoreV1().Pods(f.preemptor.Namespace).Delete(f.t.Context(), f.preemptor.Name, metav1.DeleteOptions{}))
		synctest.Wait()
		f.place("node")
		f.expectHeldNodes(0)
		require.Zero(f.t, f.leader.Len())
	})
}

func TestPlaceholderWithAFinalizerIsNeverNominatedOrRetried(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.client.Lock()
		f.client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
			action.(clienttesting.CreateAction).GetObject().(*v1.Pod).Finalizers = []string{"example.com/managed"}
			return false, nil, nil
		})
		f.client.Unlock()
		f.place("node")
		f.expectHeldNodes(time.Second)
		f.place("node")
		f.expectHeldNodes(2 * resyncPeriod)
		require.Equal(f.t, 1, f.countRequests("create"))
		require.Zero(f.t, f.countRequests("patch"))
	})
}

func TestFinalizerThatIsAddedLaterDoesNotKeepTheCapacity(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.client.Lock()
		f.client.PrependReactor("delete", "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, nil })
		f.client.Unlock()
		f.place("node")
		name := hold.NewPlaceholder(f.preemptor, "holds", v1.DefaultSchedulerName, time.Now()).Name
		_, err := f.client.CoreV1().Pods("holds").Patch(f.t.Context(), name, types.MergePatchType,
			[]byte(`{"metadata":{"finalizers":["example.com/managed"],"deletionTimestamp":"2000-01-01T00:00:00Z"}}`), metav1.PatchOptions{})
		require.NoError(f.t, err)
		f.expectHeldNodes(time.Second, "")
	})
}

func TestPlanAfterADenialDoesNotWaitForItsHold(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.client.Lock()
		f.client.PrependReactor("create", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
			time.Sleep(time.Second)
			return true, nil, apierrors.NewForbidden(v1.Resource("pods"), "placeholder", errors.New("exceeded quota"))
		})
		f.client.Unlock()
		f.place("a")
		start := time.Now()
		f.place("b")
		require.Zero(f.t, time.Since(start))
		f.expectHeldNodes(time.Minute)
		require.Equal(f.t, 2, f.countRequests("create"))
	})
}

func TestInterruptedDeletionIsFinished(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		pod := hold.NewPlaceholder(builders.Pod("gone").Obj(), "holds", v1.DefaultSchedulerName, time.Now().Add(time.Hour))
		pod.DeletionTimestamp, pod.Status.NominatedNodeName = new(metav1.Now()), "node"
		require.NoError(f.t, f.client.Tracker().Add(pod))
		f.expectHeldNodes(0)
	})
}

func TestHoldIsContendedWhileItsSchedulerHasASchedulablePod(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.place("node")
		f.expectHeldNodes(0, "node")
		require.False(f.t, f.leader.IsContended(f.preemptor.UID))
		pending := builders.Pod("replacement").Obj()
		f.leader.ObservePod(nil, pending)
		require.True(f.t, f.leader.IsContended(f.preemptor.UID))
		f.leader.ObservePod(pending, builders.Pod("replacement").On("other").Obj())
		require.False(f.t, f.leader.IsContended(f.preemptor.UID))
	})
}
