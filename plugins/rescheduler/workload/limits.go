package workload

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"
)

// limit says how many members a group can lose.
type limit struct {
	// minimum is the least size at which the group runs, or 0 if that is unknown.
	minimum int
	// toleratedFailures is how many more of a Job's pods may be evicted before it fails.
	toleratedFailures int
}

func (s *Store) setLimit(key GroupKey, l limit, exists bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, existed := s.limits[key]; existed == exists && old == l {
		return
	}
	delete(s.limits, key)
	if exists {
		s.limits[key] = l
	}
	if g := s.groups[key]; g != nil {
		g.version.Add(1)
	}
}

// OnPodGroupChanged follows a Coscheduling PodGroup that was added (old is nil), updated or deleted (group is nil).
func (stores Stores) OnPodGroupChanged(old, group *coscheduling.PodGroup) {
	object := cmp.Or(group, old)
	for _, s := range stores {
		s.setLimit(GroupKey{coscheduling.PodGroupLabel, object.Namespace, object.Name}, limit{minimum: max(0, int(object.Spec.MinMember))}, group != nil)
	}
}

// OnJobChanged does the same for a Job.
func (stores Stores) OnJobChanged(old, job *batchv1.Job) {
	object := cmp.Or(job, old)
	tolerated, canFail := countToleratedEvictions(object)
	for _, s := range stores {
		s.setLimit(GroupKey{sourceJob, object.Namespace, string(object.UID)}, limit{toleratedFailures: tolerated}, job != nil && canFail)
	}
}

// countToleratedEvictions reports false if evicting all of a Job's running pods would not fail it.
// Exit codes are not known in advance, so only the rules on DisruptionTarget are read.
func countToleratedEvictions(job *batchv1.Job) (_ int, canFail bool) {
	action := batchv1.PodFailurePolicyActionCount
	for _, rule := range ptr.Deref(job.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		if slices.ContainsFunc(rule.OnPodConditions, func(c batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
			return c.Type == v1.DisruptionTarget && cmp.Or(c.Status, v1.ConditionTrue) == v1.ConditionTrue
		}) {
			action = rule.Action
			break
		}
	}
	if action == batchv1.PodFailurePolicyActionIgnore || job.Spec.BackoffLimit == nil {
		return 0, false
	}
	failed := int(job.Status.Failed) + len(ptr.Deref(job.Status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{}).Failed)
	tolerated := int(*job.Spec.BackoffLimit) - failed
	failsIndex := action == batchv1.PodFailurePolicyActionFailIndex || ptr.Equal(job.Spec.BackoffLimitPerIndex, new(int32(0)))
	if action == batchv1.PodFailurePolicyActionFailJob {
		tolerated = 0
	} else if failsIndex && job.Spec.MaxFailedIndexes != nil {
		tolerated = min(tolerated, max(0, int(*job.Spec.MaxFailedIndexes)-countIndexes(ptr.Deref(job.Status.FailedIndexes, ""))))
	}
	return tolerated, tolerated < int(ptr.Deref(job.Spec.Parallelism, 1))
}

// countIndexes reads a list such as "1,3-5", which the API server has validated.
func countIndexes(list string) (count int) {
	for interval := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		from, to, _ := strings.Cut(interval, "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		count += max(last-first, 0) + 1
	}
	return count
}
