package pdb

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"
	testingclock "k8s.io/utils/clock/testing"
	"k8s.io/utils/ptr"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// fixture delivers the events of a Tracker. It starts with three Ready pods,
// of which one may be evicted.
type fixture struct {
	*Tracker
	t             *testing.T
	clock         *testingclock.FakeClock
	cache         cache.Store
	web           []*v1.Pod
	increaseCount int
}

func newFixture(t *testing.T) *fixture {
	factory := informers.NewSharedInformerFactory(fake.NewSimpleClientset(), 0)
	f := &fixture{t: t, clock: testingclock.NewFakeClock(time.Unix(1000, 0)), cache: factory.Core().V1().Pods().Informer().GetStore()}
	var err error
	f.Tracker, err = NewTracker(factory, f.clock, func(name types.NamespacedName) {
		if name.Name == "web" {
			f.increaseCount++
		}
	})
	require.NoError(f.t, err)
	for _, name := range []string{"a", "b", "c"} {
		f.web = append(f.web, newWebPod(name).Obj())
		f.changePod(nil, newWebPod(name).Obj())
	}
	f.setPDB(newWebPDB(3).Obj())
	return f
}

func newWebPod(name string) *builders.PodBuilder {
	return builders.Pod(name).Label("app", "web").On("node")
}

func (f *fixture) setPDB(object *policyv1.PodDisruptionBudget) {
	f.onPDBChanged(nil, object)
	f.CountReadyPods()
}

func (f *fixture) changePod(old, pod *v1.Pod) {
	if pod == nil {
		require.NoError(f.t, f.cache.Delete(old))
	} else {
		require.NoError(f.t, f.cache.Update(pod))
	}
	f.onPodChanged(old, pod)
}

func (f *fixture) reserve(victims ...*v1.Pod) *Reservation {
	reservation, _ := f.TryReserve(victims, false)
	return reservation
}

func newWebPDB(healthy int32) *builders.PDBBuilder {
	return builders.PDB("web").Selects("app", "web").MinAvailable(2).CurrentHealthy(healthy)
}

func (f *fixture) expectAllowed(when string, expected int) {
	f.t.Helper()
	f.Resync()
	if actual := f.MatchingPDBs(f.web[0])[0].DisruptionsAllowed(); actual != expected {
		f.t.Fatalf("%s the PDB allows %d disruptions, expected %d", when, actual, expected)
	}
}

func TestMatchingPDBs(t *testing.T) {
	f := newFixture(t)
	selecting := func(name string, selector *metav1.LabelSelector) {
		f.setPDB(builders.PDB(name).With(func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector = selector }).Obj())
	}
	selecting("empty", &metav1.LabelSelector{})
	selecting("none", nil)
	selecting("expression", &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: "Exists"}}})
	selecting("invalid", &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: "Like"}}})
	selecting("narrow", &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web", "tier": "front"}})
	selecting("changed", &metav1.LabelSelector{})
	selecting("changed", &metav1.LabelSelector{MatchLabels: map[string]string{"app": "other"}})

	for _, tc := range []struct {
		pod      *builders.PodBuilder
		expected []string
	}{
		{builders.Pod("unlabeled"), []string{"empty"}},
		{builders.Pod("web").Label("app", "web"), []string{"empty", "expression", "web"}},
		{builders.Pod("front").Label("app", "web").Label("tier", "front"), []string{"empty", "expression", "narrow", "web"}},
		{builders.Pod("foreign").Label("app", "web").Namespace("other"), nil},
	} {
		var actual []string
		for _, b := range f.MatchingPDBs(tc.pod.Obj()) {
			actual = append(actual, b.Name)
		}
		if !slices.Equal(actual, tc.expected) {
			t.Errorf("pod %s is covered by %q, expected %q", tc.pod.Obj().Name, actual, tc.expected)
		}
	}
}

func TestWhatAPDBDenies(t *testing.T) {
	pod := func() *builders.PodBuilder { return builders.Pod("victim").Label("app", "web") }
	alwaysAllow := func(b *policyv1.PodDisruptionBudget) {
		b.Spec.UnhealthyPodEvictionPolicy = ptr.To(policyv1.AlwaysAllow)
	}
	for name, tc := range map[string]struct {
		pdb    *builders.PDBBuilder
		victim *builders.PodBuilder
		denied bool
	}{
		"a ready pod, with a disruption allowed": {newWebPDB(3), pod().On("node"), false},
		"a ready pod, without":                   {newWebPDB(2), pod().On("node"), true},
		"a status that is not current":           {newWebPDB(3).With(func(b *policyv1.PodDisruptionBudget) { b.Generation = 1 }), pod().On("node"), true},
		"a pending pod":                          {newWebPDB(0), pod(), false},
		"an unready pod of a healthy app":        {newWebPDB(2), pod().On("node").Unready(), false},
		"an unready pod of a disrupted app":      {newWebPDB(1), pod().On("node").Unready(), true},
		"the same under AlwaysAllow":             {newWebPDB(1).With(alwaysAllow), pod().On("node").Unready(), false},
	} {
		f := newFixture(t)
		f.setPDB(tc.pdb.Obj())
		if denied := len(f.reserve(tc.victim.Obj()).Exceeded) > 0; denied != tc.denied {
			t.Errorf("%s is denied: %t", name, denied)
		}
	}
}

func TestReservationLastsUntilItIsReleased(t *testing.T) {
	f := newFixture(t)
	reservation := f.reserve(f.web[0])
	f.expectAllowed("with a reservation", 0)
	reservation.Release(f.web[0].UID)
	f.expectAllowed("after its release", 1)
}

func TestRejectedReservationChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.increaseCount = 0
	if reservation, reserved := f.TryReserve(f.web[:2], false); reserved || len(reservation.Exceeded) != 1 {
		t.Fatalf("reserved: %t, exceeding %v", reserved, reservation.Exceeded)
	}
	f.expectAllowed("after a rejection", 1)
	if f.increaseCount > 0 {
		t.Error("the rejection was reported as an increase, which would retry other preemptors")
	}
}

func TestDeletedVictimCountsUntilItIsReplaced(t *testing.T) {
	f := newFixture(t)
	f.reserve(f.web[0]).Commit(f.web[0].UID)
	f.expectAllowed("while the cache shows the victim", 0)

	f.changePod(f.web[0], nil)
	f.setPDB(newWebPDB(3).Obj())
	f.clock.Step(time.Hour)
	f.expectAllowed("while the status counts the victim", 0)

	f.changePod(nil, newWebPod("replacement").Obj())
	f.expectAllowed("once it is replaced", 1)
}

func TestEvictedVictimIsNotCountedTwice(t *testing.T) {
	f := newFixture(t)
	f.changePod(nil, newWebPod("d").Obj())
	f.setPDB(newWebPDB(4).Obj())
	f.reserve(f.web[0]).Commit(f.web[0].UID)
	listing := newWebPDB(4).Obj()
	listing.Status.DisruptionsAllowed, listing.Status.DisruptedPods = 1, map[string]metav1.Time{"a": {Time: f.clock.Now()}}
	f.setPDB(listing)
	f.expectAllowed("once the status lists the victim", 1)
}

func TestReservationOfASurvivingVictimExpires(t *testing.T) {
	f := newFixture(t)
	f.reserve(f.web[0]).Commit(f.web[0].UID)
	f.clock.Step(deletionTimeout + time.Second)
	f.expectAllowed("long after a lost response", 1)
}

func TestDenialExhaustsAPDBForAWhile(t *testing.T) {
	f := newFixture(t)
	reservation := f.reserve(f.web[0])
	reservation.RecordDenial(f.web[0].UID)
	reservation.Release(f.web[0].UID)
	f.expectAllowed("after a denial", 0)
	f.clock.Step(evictionRetryAfter)
	f.expectAllowed("after evictionRetryAfter", 1)
}

func TestStaleStatusIsNotTrusted(t *testing.T) {
	for name, changed := range map[string]*v1.Pod{
		"deleted":   nil,
		"unready":   newWebPod("c").Unready().Obj(),
		"relabeled": newWebPod("c").Label("app", "other").Obj(),
	} {
		f := newFixture(t)
		f.changePod(f.web[2], changed)
		f.expectAllowed("with a status that counts a pod that is "+name, 0)
		f.changePod(changed, f.web[2])
		f.expectAllowed("once that pod is back", 1)
	}
}

func TestOnlyAnIncreaseIsReported(t *testing.T) {
	f := newFixture(t)
	f.setPDB(newWebPDB(2).Obj())
	f.increaseCount = 0
	f.setPDB(newWebPDB(2).Obj())
	unchanged := f.increaseCount
	f.setPDB(newWebPDB(3).Obj())
	if unchanged != 0 || f.increaseCount != 1 {
		t.Errorf("%d increases were reported without a change, and %d with one", unchanged, f.increaseCount)
	}
}
