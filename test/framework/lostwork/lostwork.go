// Package lostwork measures the work that evictions discard. It imports nothing
// from the plugin, so its figures do not depend on the disruption cost.
package lostwork

import (
	"math"
	"math/rand/v2"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// GPU is the resource that counts in Total.GPUHours.
const GPU v1.ResourceName = "nvidia.com/gpu"

// The range of DrawAge.
const (
	minAge = 2 * time.Minute
	maxAge = 72 * time.Hour
)

// Total is a sum over victims.
type Total struct {
	EvictionCount int
	EvictedCPUs   float64
	// CPUHours and GPUHours are requests times running time. A pod with restartPolicy Always adds nothing to them.
	CPUHours, GPUHours float64
}

// AddVictim adds a pod that was evicted at evictedAt.
func (t *Total) AddVictim(pod *v1.Pod, evictedAt time.Time) {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	cpus, gpus := requests[v1.ResourceCPU], requests[GPU]
	t.EvictionCount++
	t.EvictedCPUs += cpus.AsApproximateFloat64()
	if pod.Spec.RestartPolicy != v1.RestartPolicyAlways && pod.Status.StartTime != nil {
		hours := evictedAt.Sub(pod.Status.StartTime.Time).Hours()
		t.CPUHours += hours * cpus.AsApproximateFloat64()
		t.GPUHours += hours * gpus.AsApproximateFloat64()
	}
}

// DrawAge returns the running time of a batch pod, log-uniform from minAge to maxAge.
func DrawAge(random *rand.Rand) time.Duration {
	return time.Duration(float64(minAge) * math.Pow(float64(maxAge/minAge), random.Float64()))
}
