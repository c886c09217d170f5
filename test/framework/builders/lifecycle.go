package builders

import (
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Instructions to the simulated kubelet are annotations, so that they also
// reach the pods made from a template.
const (
	startTimeKey      = "test.kube-rescheduler.dev/start-time"
	stopDelayKey      = "test.kube-rescheduler.dev/stop-delay"
	allocatedKey      = "test.kube-rescheduler.dev/allocated-cpu"
	unreadyKey        = "test.kube-rescheduler.dev/unready"
	readinessDelayKey = "test.kube-rescheduler.dev/readiness-delay"
	runDurationKey    = "test.kube-rescheduler.dev/run-duration"
	exitCodeKey       = "test.kube-rescheduler.dev/exit-code"
)

// StartedAt sets the pod's start time. The API keeps whole seconds.
func (b *PodBuilder) StartedAt(t time.Time) *PodBuilder {
	b.pod.Status.StartTime = &metav1.Time{Time: t}
	return b.Annotation(startTimeKey, t.Format(time.RFC3339))
}

// Age sets the pod's start time to age before now.
func (b *PodBuilder) Age(age time.Duration) *PodBuilder { return b.StartedAt(time.Now().Add(-age)) }

// StopsAfter sets how long the pod stays terminating, whatever its grace
// period. By default it stops at once.
func (b *PodBuilder) StopsAfter(delay time.Duration) *PodBuilder {
	return b.Annotation(stopDelayKey, delay.String())
}

// NeverStops keeps the pod terminating until it is deleted by force.
func (b *PodBuilder) NeverStops() *PodBuilder { return b.Annotation(stopDelayKey, "never") }

// Unready makes the pod run without becoming ready.
func (b *PodBuilder) Unready() *PodBuilder {
	b.Annotation(unreadyKey, "true")
	if node := b.pod.Spec.NodeName; node != "" {
		return b.On(node)
	}
	return b
}

// ReadyAfter keeps the pod Running but not Ready for delay after its admission.
func (b *PodBuilder) ReadyAfter(delay time.Duration) *PodBuilder {
	return b.Annotation(readinessDelayKey, delay.String())
}

// SucceedsAfter makes the pod Succeeded after it has run for duration.
// It sets restartPolicy to Never.
func (b *PodBuilder) SucceedsAfter(duration time.Duration) *PodBuilder { return b.setExit(duration, 0) }

// FailsAfter makes the pod Failed, with exit code 1, after it has run for duration.
// It sets restartPolicy to Never.
func (b *PodBuilder) FailsAfter(duration time.Duration) *PodBuilder { return b.setExit(duration, 1) }

func (b *PodBuilder) setExit(duration time.Duration, exitCode int) *PodBuilder {
	b.pod.Spec.RestartPolicy = v1.RestartPolicyNever
	return b.Annotation(runDurationKey, duration.String()).Annotation(exitCodeKey, strconv.Itoa(exitCode))
}

// ResizedFrom makes the pod still hold the CPUs that it had before a resize.
func (b *PodBuilder) ResizedFrom(cpu string) *PodBuilder {
	b.Annotation(allocatedKey, cpu)
	main := b.pod.Spec.Containers[0]
	allocated := GetAllocated(b.pod, main)
	b.pod.Status.ContainerStatuses = []v1.ContainerStatus{{Name: main.Name, Resources: allocated, AllocatedResources: allocated.Requests}}
	return b
}

// GetAllocated returns what a container holds once it runs.
func GetAllocated(pod *v1.Pod, container v1.Container) *v1.ResourceRequirements {
	allocated := container.Resources.DeepCopy()
	if cpu, resized := pod.Annotations[allocatedKey]; resized {
		allocated.Requests[v1.ResourceCPU] = resource.MustParse(cpu)
	}
	return allocated
}

// GetStartTime returns the start time that the pod asks for, if any.
func GetStartTime(pod *v1.Pod) (t time.Time, ok bool) {
	t, err := time.Parse(time.RFC3339, pod.Annotations[startTimeKey])
	return t, err == nil
}

// GetStopDelay returns how long the pod takes to stop, and whether it ever does.
func GetStopDelay(pod *v1.Pod) (delay time.Duration, stops bool) {
	value, set := pod.Annotations[stopDelayKey]
	if !set {
		return 0, true
	}
	delay, err := time.ParseDuration(value)
	return delay, err == nil
}

// GetReadiness returns the status of the pod's Ready condition once it runs.
func GetReadiness(pod *v1.Pod) v1.ConditionStatus {
	if metav1.HasAnnotation(pod.ObjectMeta, unreadyKey) {
		return v1.ConditionFalse
	}
	return v1.ConditionTrue
}

// GetReadinessDelay returns the delay set by ReadyAfter, or 0.
func GetReadinessDelay(pod *v1.Pod) time.Duration {
	delay, _ := time.ParseDuration(pod.Annotations[readinessDelayKey]) // 0 without the annotation.
	return delay
}

// GetRunDuration returns the duration set by SucceedsAfter or FailsAfter, and whether one is set.
func GetRunDuration(pod *v1.Pod) (duration time.Duration, exits bool) {
	duration, err := time.ParseDuration(pod.Annotations[runDurationKey])
	return duration, err == nil
}

// GetExitCode returns the exit code of the pod's containers at the end of its GetRunDuration.
func GetExitCode(pod *v1.Pod) int32 {
	exitCode, _ := strconv.ParseInt(pod.Annotations[exitCodeKey], 10, 32) // 0 without the annotation.
	return int32(exitCode)
}

// SIGTERMExitCode is the exit code of a container that the kubelet stops.
const SIGTERMExitCode = 128 + 15
