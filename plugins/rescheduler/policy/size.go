package policy

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	fwk "k8s.io/kube-scheduler/framework"
)

// The default weights are the ratios of OpenCost's default prices.
const (
	defaultMemoryWeight      = 1.0 / 8
	defaultAcceleratorWeight = 30
	// migSlicesPerGPU is the number of compute slices of an NVIDIA GPU in Multi-Instance mode.
	migSlicesPerGPU = 7

	bytesPerGiB = 1 << 30
)

var (
	// Such as nvidia.com/gpu, google.com/tpu, gpu.intel.com/i915, and the DeviceClass gpu.nvidia.com.
	acceleratorName = regexp.MustCompile(`/[gt]pu$|^[gt]pu\.[^/]+(/(i915|xe))?$`)
	migName         = regexp.MustCompile(`^nvidia\.com/mig-([1-7])g\.`)
)

// sizeCalculator adds up a pod's resources. It is not safe for concurrent use.
type sizeCalculator struct {
	overrides            map[string]float64
	claims               fwk.ResourceClaimTracker
	cpu, memory, storage float64
	unitSizes            map[v1.ResourceName]float64
}

func newSizeCalculator(overrides map[string]float64, claims fwk.ResourceClaimTracker) *sizeCalculator {
	s := &sizeCalculator{overrides: overrides, claims: claims, unitSizes: map[v1.ResourceName]float64{}}
	s.cpu, s.memory, s.storage = s.getUnitSize(v1.ResourceCPU), s.getUnitSize(v1.ResourceMemory), s.getUnitSize(v1.ResourceEphemeralStorage)
	return s
}

// getUnitSize returns the size of one millicore, one byte or one device of a resource or DeviceClass.
func (s *sizeCalculator) getUnitSize(name v1.ResourceName) float64 {
	size, cached := s.unitSizes[name]
	if cached {
		return size
	}
	size = 1000 * s.getWeight(strings.TrimPrefix(string(name), resourcev1.ResourceDeviceClassPrefix))
	switch {
	case name == v1.ResourceCPU:
		size /= 1000
	case name == v1.ResourceMemory, name == v1.ResourceEphemeralStorage, strings.HasPrefix(string(name), v1.ResourceHugePagesPrefix):
		size /= bytesPerGiB
	}
	const maxCachedNames = 256 // Names come from users.
	if len(s.unitSizes) == maxCachedNames {
		clear(s.unitSizes)
	}
	s.unitSizes[name] = size
	return size
}

func (s *sizeCalculator) getWeight(name string) float64 {
	if weight, ok := s.overrides[name]; ok {
		return weight
	}
	switch mig := migName.FindStringSubmatch(name); {
	case name == string(v1.ResourceCPU):
		return 1
	case name == string(v1.ResourceMemory):
		return defaultMemoryWeight
	case strings.HasPrefix(name, v1.ResourceHugePagesPrefix):
		return s.getWeight(string(v1.ResourceMemory))
	case acceleratorName.MatchString(name):
		return defaultAcceleratorWeight
	case mig != nil:
		sliceCount, _ := strconv.Atoi(mig[1])
		return s.getWeight("nvidia.com/gpu") * float64(sliceCount) / migSlicesPerGPU
	}
	return 0
}

func (s *sizeCalculator) compute(pod *v1.Pod, requests fwk.Resource) float64 {
	size := s.cpu*float64(requests.GetMilliCPU()) + s.memory*float64(requests.GetMemory()) + s.storage*float64(requests.GetEphemeralStorage())
	// Each term is a whole number, so that the map's order cannot change the sum.
	var others float64
	for name, amount := range requests.GetScalarResources() {
		others += math.Ceil(s.getUnitSize(name) * float64(amount))
	}
	for i := range pod.Spec.ResourceClaims {
		others += math.Ceil(s.computeClaim(pod, &pod.Spec.ResourceClaims[i]))
	}
	return max(size+others, 0)
}

// computeClaim returns the size of a claim's allocated devices. A share of it would change with the pods of other nodes.
func (s *sizeCalculator) computeClaim(pod *v1.Pod, reference *v1.PodResourceClaim) (size float64) {
	name, _, err := resourceclaim.Name(pod, reference)
	if s.claims == nil || err != nil || name == nil {
		return 0
	}
	claim, err := s.claims.Get(pod.Namespace, *name)
	if err != nil || claim.Status.Allocation == nil {
		return 0
	}
	classes := map[string]string{}
	for _, request := range claim.Spec.Devices.Requests {
		if request.Exactly != nil {
			classes[request.Name] = request.Exactly.DeviceClassName
		}
		for _, alternative := range request.FirstAvailable {
			classes[resourceclaim.CreateSubRequestRef(request.Name, alternative.Name)] = alternative.DeviceClassName
		}
	}
	for _, device := range claim.Status.Allocation.Devices.Results {
		if device.AdminAccess == nil || !*device.AdminAccess {
			size += s.getUnitSize(v1.ResourceName(resourcev1.ResourceDeviceClassPrefix + classes[device.Request]))
		}
	}
	return size
}
