package policy

import (
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kube-rescheduler.dev/rescheduler/config"
)

// TerminationHorizon is how soon a terminating pod must be due for its
// capacity to count as free.
const TerminationHorizon = 2 * time.Minute

// IsStuck reports whether a pod is still terminating stuckVictimTimeout after its deletion time.
func IsStuck(pod *v1.Pod, args *config.ReschedulerArgs, now time.Time) bool {
	return pod.DeletionTimestamp != nil && now.Sub(pod.DeletionTimestamp.Time) >= args.StuckVictimTimeout.Duration
}

// IsRecreatedInPlace reports whether a pod's controller replaces it only once it
// is gone, with a pod that is likely to need the same capacity.
func IsRecreatedInPlace(pod *v1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "StatefulSet")
}

// GetGracePeriodSeconds returns a pod's grace period, or maxSeconds if that is set and lower.
func GetGracePeriodSeconds(pod *v1.Pod, maxSeconds *int64) int64 {
	seconds := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, v1.DefaultTerminationGracePeriodSeconds)
	return min(seconds, ptr.Deref(maxSeconds, seconds))
}

// ComputeDeletionTime returns a terminating pod's deletion time, or the one that
// a live pod would get if it were evicted at now.
func ComputeDeletionTime(pod *v1.Pod, args *config.ReschedulerArgs, now time.Time) time.Time {
	if pod.DeletionTimestamp != nil {
		return pod.DeletionTimestamp.Time
	}
	return now.Add(toDuration(GetGracePeriodSeconds(pod, args.MaxGracePeriodSeconds)))
}

// toDuration caps seconds, which comes from the API and may overflow a Duration.
func toDuration(seconds int64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(seconds, century)) * time.Second
}
