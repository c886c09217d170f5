package workload

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// unbreakable stands for a spare count if ListAtRisk returns no member.
const unbreakable = -1

func countSpares(t *testing.T, prepare func(Stores), members ...builders.Source) int {
	t.Helper()
	s, err := NewStore(informers.NewSharedInformerFactory(&fake.Clientset{}, 0), []string{coscheduling.PodGroupLabel})
	require.NoError(t, err)
	prepare(Stores{s})
	var pod *v1.Pod
	for _, obj := range builders.Group(members).Objects() {
		pod = obj.(*v1.Pod)
		s.onPodChanged(nil, pod)
	}
	live, spareCount := s.FindGroup(cmp.Or(s.GetGroupKeys(pod).Named, s.GetGroupKeys(pod).Job)).ListAtRisk(func(uid types.UID) bool { return uid == "default-assumed" })
	for _, obj := range builders.Group(members).Objects() {
		s.onPodChanged(obj.(*v1.Pod), nil)
	}
	require.Empty(t, s.groups)
	require.Empty(t, s.readyCounts)
	if len(live) == 0 {
		return unbreakable
	}
	return spareCount
}

func TestSpareCountOfAPodGroup(t *testing.T) {
	pending := builders.Pod("pending").Label(coscheduling.PodGroupLabel, "group")
	running := pending.Copy("running").On("node")
	scaledDown := running.Copy("terminating").With(func(pod *v1.Pod) { pod.DeletionTimestamp = &metav1.Time{} })
	evicted := scaledDown.Copy("evicted").With(func(pod *v1.Pod) {
		pod.Status.Conditions = []v1.PodCondition{{Type: v1.DisruptionTarget, Status: v1.ConditionTrue}}
	})
	for name, tc := range map[string]struct {
		minMember int32
		other     builders.Source
		expected  int
	}{
		"unknown minimum":                         {0, builders.Group{}, 0},
		"unknown minimum and an unbound member":   {0, pending, unbreakable},
		"unknown minimum and an evicted member":   {0, evicted, unbreakable},
		"unknown minimum and an assumed victim":   {0, running.Copy("assumed"), unbreakable},
		"unknown minimum and a scale-down":        {0, scaledDown, 0},
		"above the minimum":                       {2, pending, 1},
		"at the minimum":                          {3, pending, 0},
		"below the minimum, with an unbound one":  {4, pending, unbreakable},
		"below the minimum, after one has exited": {4, builders.Group{}, 0},
	} {
		actual := countSpares(t, func(stores Stores) {
			stores.OnPodGroupChanged(nil, &coscheduling.PodGroup{Namespace: "default", Name: "group", Spec: coscheduling.PodGroupSpec{MinMember: tc.minMember}})
		}, running.Times(3), tc.other)
		require.Equal(t, tc.expected, actual, name)
	}
}

func TestSpareCountOfAJob(t *testing.T) {
	onDisruption := func(action batchv1.PodFailurePolicyAction) *batchv1.PodFailurePolicy {
		return &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
			Action: action, OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: v1.DisruptionTarget}},
		}}}
	}
	zero, six := new(int32(0)), new(int32(6))
	for name, tc := range map[string]struct {
		spec     batchv1.JobSpec
		failed   int32
		expected int
	}{
		"backoffLimit 0":           {batchv1.JobSpec{BackoffLimit: zero}, 0, 0},
		"default backoffLimit":     {batchv1.JobSpec{BackoffLimit: six}, 0, unbreakable},
		"earlier failures":         {batchv1.JobSpec{BackoffLimit: six}, 5, 1},
		"already failed":           {batchv1.JobSpec{BackoffLimit: zero}, 1, unbreakable},
		"disruptions are ignored":  {batchv1.JobSpec{BackoffLimit: zero, PodFailurePolicy: onDisruption("Ignore")}, 0, unbreakable},
		"a disruption fails it":    {batchv1.JobSpec{BackoffLimit: six, PodFailurePolicy: onDisruption("FailJob")}, 0, 0},
		"a disruption fails index": {batchv1.JobSpec{BackoffLimit: six, BackoffLimitPerIndex: zero, MaxFailedIndexes: new(int32(6))}, 1, 2},
	} {
		tc.spec.Parallelism = new(int32(3))
		actual := countSpares(t, func(stores Stores) {
			stores.OnJobChanged(nil, &batchv1.Job{Namespace: "default", UID: "Job-job", Spec: tc.spec, Status: batchv1.JobStatus{Failed: tc.failed, FailedIndexes: new("1,3-5")}})
		}, builders.Pod("pod").OwnedBy("Job", "job").On("node").Times(3))
		require.Equal(t, tc.expected, actual, name)
	}
}
