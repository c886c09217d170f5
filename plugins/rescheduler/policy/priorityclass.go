package policy

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// The PriorityClass annotations of scheduler-plugins' PreemptionToleration.
const (
	// MinimumPriorityAnnotation is the priority from which a preemptor may
	// evict the class's pods at any time.
	MinimumPriorityAnnotation = "preemption-toleration.scheduling.x-k8s.io/minimum-preemptable-priority"
	// TolerationSecondsAnnotation is how long after being scheduled they are
	// protected from lower preemptors: forever if it is negative.
	TolerationSecondsAnnotation = "preemption-toleration.scheduling.x-k8s.io/toleration-seconds"
)

// TolerationPolicies holds the PriorityClasses that protect their pods. It is safe for concurrent use.
type TolerationPolicies struct {
	mu      sync.RWMutex
	byClass map[string]tolerationPolicy
}

type tolerationPolicy struct {
	minimumPriority int64
	seconds         int64
}

// Set reads a PriorityClass. One with a malformed annotation protects nothing.
func (p *TolerationPolicies) Set(class *schedulingv1.PriorityClass) error {
	parse := func(key string, bits int, fallback int64) (int64, error) {
		text, ok := class.Annotations[key]
		if !ok {
			return fallback, nil
		}
		value, err := strconv.ParseInt(text, 10, bits)
		if err != nil {
			return 0, fmt.Errorf("annotation %s: %q is not a %d-bit integer", key, text, bits)
		}
		return value, nil
	}
	lowestPreemptor := int64(class.Value) + 1
	minimumPriority, priorityErr := parse(MinimumPriorityAnnotation, 32, lowestPreemptor)
	seconds, secondsErr := parse(TolerationSecondsAnnotation, 64, 0)
	err := errors.Join(priorityErr, secondsErr)

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil || minimumPriority <= lowestPreemptor {
		delete(p.byClass, class.Name)
		return err
	}
	if p.byClass == nil {
		p.byClass = map[string]tolerationPolicy{}
	}
	p.byClass[class.Name] = tolerationPolicy{minimumPriority: minimumPriority, seconds: seconds}
	return nil
}

// Delete removes a PriorityClass.
func (p *TolerationPolicies) Delete(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.byClass, name)
}

// listEffective returns the policies, by class, that apply to a preemptor of the given priority.
func (p *TolerationPolicies) listEffective(priority int32) map[string]tolerationPolicy {
	if IsSystemCritical(priority) {
		return nil
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	effective := maps.Clone(p.byClass)
	maps.DeleteFunc(effective, func(_ string, policy tolerationPolicy) bool { return int64(priority) >= policy.minimumPriority })
	return effective
}

// protects reports whether pod is protected at now, and until when: zero is forever.
func (s tolerationPolicy) protects(pod *v1.Pod, now time.Time) (bool, time.Time) {
	if s.seconds < 0 {
		return true, time.Time{}
	}
	_, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	if scheduled == nil || scheduled.Status != v1.ConditionTrue {
		// It is being bound, and its toleration period has not begun.
		return true, now.Add(max(toDuration(s.seconds), 10*time.Second))
	}
	until := scheduled.LastTransitionTime.Add(toDuration(s.seconds))
	return until.After(now), until
}

// HasSameTolerationPolicy reports whether two versions of a PriorityClass protect their pods alike.
func HasSameTolerationPolicy(a, b *schedulingv1.PriorityClass) bool {
	return a.Value == b.Value &&
		a.Annotations[MinimumPriorityAnnotation] == b.Annotations[MinimumPriorityAnnotation] &&
		a.Annotations[TolerationSecondsAnnotation] == b.Annotations[TolerationSecondsAnnotation]
}
