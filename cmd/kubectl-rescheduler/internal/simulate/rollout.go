package simulate

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

// rollout is a Deployment's rolling update, whose new pods need capacity while old ones still run. Pods
// are created up to maxSurge at a time, since they are scheduled long before they are Ready.
type rollout struct {
	// At most maxPods pods may exist, and at least minAvailable must be running.
	maxPods, minAvailable int
	oldPods               []*v1.Pod
	placed                int
}

// newRollout returns nil for a workload whose old pods can all go first.
func newRollout(cluster *snapshot.Cluster, w *workload) (*rollout, error) {
	d, ok := w.Object.(*appsv1.Deployment)
	if !ok || !deploymentutil.IsRollingUpdate(d) || len(w.superseded) == 0 {
		return nil, nil
	}
	if live := cluster.Find(d); live != nil && equality.Semantic.DeepEqual(snapshot.GetPodTemplate(live), &d.Spec.Template) {
		return nil, nil
	}
	replicas, strategy := *d.Spec.Replicas, d.Spec.Strategy.RollingUpdate
	surge, unavailable, err := deploymentutil.ResolveFenceposts(strategy.MaxSurge, strategy.MaxUnavailable, replicas)
	return &rollout{maxPods: int(replicas + surge), minAvailable: int(replicas - unavailable)}, err
}

// advanceRollout updates the batch's rollout after an attempt, and reports whether it deleted old pods.
func (r *simulator) advanceRollout(batch *podBatch, placed bool) (freed bool, err error) {
	update := batch.rollout
	if update == nil {
		return false, nil
	}
	if placed {
		update.placed++
		if canSurge := len(batch.pods) > 0 && update.placed+len(update.oldPods) < update.maxPods; canSurge {
			return false, nil
		}
	}
	return r.scaleDown(update)
}

// scaleDown deletes the old pods that minAvailable no longer requires.
func (r *simulator) scaleDown(update *rollout) (removed bool, err error) {
	for len(update.oldPods) > max(0, update.minAvailable-update.placed) {
		if err := r.scheduler.DeletePod(update.oldPods[0]); err != nil {
			return false, err
		}
		update.oldPods, removed = update.oldPods[1:], true
	}
	return removed, nil
}

// removeFromRollout removes victim from the old pods of a rollout, and reports whether it was one.
func (r *simulator) removeFromRollout(victim *v1.Pod) bool {
	for _, update := range r.rollouts {
		if i := slices.Index(update.oldPods, victim); i >= 0 {
			update.oldPods = slices.Delete(update.oldPods, i, i+1)
			return true
		}
	}
	return false
}
