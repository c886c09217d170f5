package policy

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

var decisionTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func pricePod(t *testing.T, model *CostModel, pod *builders.PodBuilder) *PodCost {
	t.Helper()
	info, err := framework.NewPodInfo(pod.Obj())
	require.NoError(t, err)
	return new(model.Price(info.Pod, info.CalculateResource().Resource))
}

func TestSizes(t *testing.T) {
	model := NewCostModel(&config.ReschedulerArgs{ResourceWeights: map[string]float64{"example.com/fpga": 2.5, "amd.com/gpu": 0, "nvidia.com/gpu": 70}}, nil)
	for _, tc := range []struct {
		name     v1.ResourceName
		quantity string
		expected int64
	}{
		{"cpu", "250m", 250}, {"memory", "8Gi", 1000}, {"hugepages-2Mi", "16Gi", 2000}, {"ephemeral-storage", "1Ti", 0},
		{"nvidia.com/gpu", "2", 140000}, {"google.com/tpu", "1", 30000}, {"gpu.intel.com/i915", "1", 30000},
		{"nvidia.com/mig-7g.80gb", "1", 70000}, {"nvidia.com/mig-1g.10gb", "1", 10000},
		{"volcano.sh/gpu-memory", "16000", 0}, {"example.com/fpga", "2", 5000}, {"amd.com/gpu", "1", 0},
	} {
		require.Equal(t, tc.expected, pricePod(t, model, builders.Pod("pod").Request(tc.name, tc.quantity)).Size, tc.name)
	}
}

type singleClaim struct {
	fwk.ResourceClaimTracker
	claim *resourcev1.ResourceClaim
}

func (s singleClaim) Get(_, _ string) (*resourcev1.ResourceClaim, error) { return s.claim, nil }

func TestAllocatedDevicesCountInSize(t *testing.T) {
	claim := &resourcev1.ResourceClaim{}
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "gpus", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu.nvidia.com"}}}
	claim.Status.Allocation = &resourcev1.AllocationResult{}
	claim.Status.Allocation.Devices.Results = []resourcev1.DeviceRequestAllocationResult{{Request: "gpus"}, {Request: "gpus"}, {Request: "gpus"}}
	pod := builders.Pod("pod").With(func(pod *v1.Pod) {
		pod.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "gpus", ResourceClaimName: new("shared")}}
	})
	require.EqualValues(t, 90000, pricePod(t, NewCostModel(&config.ReschedulerArgs{}, singleClaim{claim: claim}), pod).Size)
}

func TestPodWithoutRequestsHasLostTime(t *testing.T) {
	pod := builders.Pod("pod").RunsToCompletion().StartedAt(decisionTime.Add(-time.Minute))
	require.EqualValues(t, 60, pricePod(t, NewCostModel(&config.ReschedulerArgs{}, nil), pod).GetLostSeconds(decisionTime.Unix()))
}

func TestCosts(t *testing.T) {
	newJob := func() *builders.PodBuilder {
		return builders.Pod("job").CPU("2").GracePeriod(0).RunsToCompletion().StartedAt(decisionTime.Add(-10 * time.Hour))
	}
	withCheckpoint := func(offset time.Duration) *builders.PodBuilder {
		return newJob().Annotation(CheckpointAnnotation, decisionTime.Add(offset).Format(time.RFC3339))
	}
	const base, hour = 10000 * 600, 2000 * 3600
	for name, tc := range map[string]struct {
		pod      *builders.PodBuilder
		expected int64
	}{
		"no checkpoint":               {newJob(), base + 10*hour},
		"checkpoint":                  {withCheckpoint(-time.Hour), base + hour},
		"checkpoint before the start": {withCheckpoint(-20 * time.Hour), base + 10*hour},
		"checkpoint within skew":      {withCheckpoint(time.Minute), base},
		"future checkpoint":           {withCheckpoint(time.Hour), base + 10*hour},
		"future start":                {newJob().StartedAt(decisionTime.Add(time.Hour)), base},
		"both marks double once":      {newJob().Annotation(SafeToEvictAnnotation, "false").Annotation(DoNotDisruptAnnotation, "true"), 2 * (base + 10*hour)},
		"extreme values": {newJob().Request("nvidia.com/gpu", "9e15").GracePeriod(math.MaxInt64).StartedAt(time.Time{}).
			Annotation(DoNotDisruptAnnotation, "true"), MaxPodCost},
	} {
		cost := pricePod(t, NewCostModel(&config.ReschedulerArgs{}, nil), tc.pod)
		require.Equal(t, tc.expected, cost.Evaluate(decisionTime.Unix()), name)
		for _, later := range []time.Duration{0, time.Hour, 2 * time.Hour} {
			require.LessOrEqual(t, cost.Bound(decisionTime.Unix()), cost.Evaluate(decisionTime.Add(later).Unix()), name)
		}
	}
}
