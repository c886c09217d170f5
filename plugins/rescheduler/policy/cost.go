package policy

import (
	"fmt"
	"math"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/config"
)

// A size is in thousandths of a CPU equivalent, and a disruption cost is a size times seconds:
//
//	cost = (overhead + size) * (downtime + grace period) + size * lost running time
const (
	overhead = 8000

	// minDowntimeSeconds is the downtime of a pod that is recreated.
	minDowntimeSeconds       = 10 * 60
	unownedDowntimeSeconds   = 12 * 60 * 60
	daemonSetDowntimeSeconds = 24 * 60 * 60

	// MinLiveCost is the least that a live pod costs.
	MinLiveCost = overhead * minDowntimeSeconds
	// TerminatingCost is that of a pod that stops too late for its capacity to count as free.
	TerminatingCost = MinLiveCost - 1
	// MaxPodCost, about 4.9 million CPU-hours, keeps the sum over any cluster within an int64.
	MaxPodCost = 1 << 44
	// maxSize and maxSeconds keep each product within one.
	maxSize    = 1 << 30
	maxSeconds = 1 << 30

	// checkpointSkewSeconds is how far a node's clock may be ahead of the scheduler's.
	checkpointSkewSeconds = 60
)

// The annotations that change a pod's cost.
const (
	CheckpointAnnotation   = "kube-rescheduler.dev/last-checkpoint"
	SafeToEvictAnnotation  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	DoNotDisruptAnnotation = "karpenter.sh/do-not-disrupt"
)

// PodCost is the disruption cost of one pod, as a function of Unix time.
type PodCost struct {
	Size int64
	// base is the cost without lost running time, and rate what each second of that adds.
	base, rate int64
	// start and checkpoint are 0 for a pod that loses no running time.
	start, checkpoint int64
}

// CostModel prices the victims of one profile.
type CostModel struct {
	sizes           *sizeCalculator
	maxGraceSeconds *int64
}

// NewCostModel returns the model for args. claims may be nil, and DRA devices then have no size.
func NewCostModel(args *config.ReschedulerArgs, claims fwk.ResourceClaimTracker) *CostModel {
	return &CostModel{newSizeCalculator(args.ResourceWeights, claims), args.MaxGracePeriodSeconds}
}

// Price returns the cost of a pod that has the given requests.
func (m *CostModel) Price(pod *v1.Pod, requests fwk.Resource) PodCost {
	c := PodCost{Size: int64(min(math.Ceil(m.sizes.compute(pod, requests)), maxSize))}
	if pod.DeletionTimestamp != nil {
		c.base = TerminatingCost
		return c
	}
	completes := RunsToCompletion(pod)
	downtime := int64(minDowntimeSeconds)
	if owner := metav1.GetControllerOfNoCopy(pod); owner == nil && !completes {
		downtime = unownedDowntimeSeconds
	} else if owner != nil && owner.Kind == "DaemonSet" {
		downtime = daemonSetDowntimeSeconds
	}
	c.base = (overhead + c.Size) * (downtime + min(max(GetGracePeriodSeconds(pod, m.maxGraceSeconds), 0), maxSeconds))
	if completes && pod.Status.StartTime != nil {
		c.rate, c.start = c.Size, pod.Status.StartTime.Unix()
		c.checkpoint = c.start
		if checkpoint, err := parseCheckpoint(pod); err == nil {
			c.checkpoint = max(c.start, checkpoint.Unix())
		}
	}
	if pod.Annotations[SafeToEvictAnnotation] == "false" || pod.Annotations[DoNotDisruptAnnotation] == "true" {
		c.base, c.rate = 2*c.base, 2*c.rate
	}
	return c
}

// RunsToCompletion reports whether an eviction loses pod's running time.
func RunsToCompletion(pod *v1.Pod) bool {
	return pod.Spec.RestartPolicy == v1.RestartPolicyNever || pod.Spec.RestartPolicy == v1.RestartPolicyOnFailure
}

// BoundUnitCost returns the least that one unit of a resource adds to MinLiveCost, for a pod below the caps.
func (m *CostModel) BoundUnitCost(name v1.ResourceName) float64 {
	const margin = 1 - 1e-9 // for rounding
	return m.sizes.getUnitSize(name) * minDowntimeSeconds * margin
}

// GetLostSeconds returns the running time that an eviction at now would lose.
func (c *PodCost) GetLostSeconds(now int64) int64 {
	if c.start == 0 {
		return 0
	}
	if c.checkpoint > now+checkpointSkewSeconds {
		return countSeconds(c.start, now)
	}
	return countSeconds(c.checkpoint, now)
}

// Evaluate returns the cost at now.
func (c *PodCost) Evaluate(now int64) int64 {
	return min(c.base+c.rate*c.GetLostSeconds(now), MaxPodCost)
}

// Bound returns a lower bound on the cost at now and at any later time, when a future checkpoint may have passed.
func (c *PodCost) Bound(now int64) int64 {
	return min(c.base+c.rate*countSeconds(c.checkpoint, now), MaxPodCost)
}

// Floor returns the least that a live pod of this size costs.
func (c *PodCost) Floor() int64 { return (overhead + c.Size) * minDowntimeSeconds }

// Grows reports whether the cost depends on the time.
func (c *PodCost) Grows() bool { return c.rate > 0 }

func countSeconds(from, to int64) int64 { return min(max(to-from, 0), maxSeconds) }

// parseCheckpoint returns the zero time for a pod without the annotation.
func parseCheckpoint(pod *v1.Pod) (time.Time, error) {
	value, ok := pod.Annotations[CheckpointAnnotation]
	if !ok {
		return time.Time{}, nil
	}
	return time.Parse(time.RFC3339, value)
}

// CheckCheckpoint returns why pod's checkpoint annotation is ignored at now, or nil.
func CheckCheckpoint(pod *v1.Pod, now time.Time) error {
	checkpoint, err := parseCheckpoint(pod)
	switch {
	case err != nil:
		return fmt.Errorf("the annotation %s has the value %.64q, which is not an RFC 3339 time", CheckpointAnnotation, pod.Annotations[CheckpointAnnotation])
	case checkpoint.Unix() > now.Unix()+checkpointSkewSeconds:
		return fmt.Errorf("the annotation %s has the future time %s", CheckpointAnnotation, checkpoint.Format(time.RFC3339))
	}
	return nil
}

// ToCPUHours converts a disruption cost.
func ToCPUHours(cost int64) float64 { return float64(cost) / 1000 / time.Hour.Seconds() }
