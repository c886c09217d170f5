package upstream

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
)

// These keep DefaultPreemption's metrics meaningful for existing dashboards.

// ObserveAttempt records a PostFilter call that began at start.
func ObserveAttempt(start time.Time, status *fwk.Status) {
	metrics.PreemptionAttempts.Inc()
	metrics.PreemptionEvaluationDuration.WithLabelValues(string(fwk.PodKeyType), status.Code().String()).Observe(metrics.SinceInSeconds(start))
}

// ObserveVictims records a pod's plan. VictimSelector does so for a group.
func ObserveVictims(victims []*v1.Pod, pdbViolations int) {
	metrics.PreemptionVictims.Observe(float64(len(victims)))
	if pdbViolations > 0 {
		metrics.PreemptionPDBViolations.WithLabelValues(string(fwk.PodKeyType)).Add(float64(pdbViolations))
	}
	groups := sets.New[types.NamespacedName]()
	for _, victim := range victims {
		if group := victim.Spec.SchedulingGroup; group != nil && group.PodGroupName != nil {
			groups.Insert(types.NamespacedName{Namespace: victim.Namespace, Name: *group.PodGroupName})
		}
	}
	if len(groups) > 0 {
		metrics.PreemptionWorkloadDisruptions.WithLabelValues(string(fwk.PodKeyType)).Observe(float64(len(groups)))
	}
}

// ObserveExecution records the evictions of one plan, which began at start and ended with err.
func ObserveExecution(preemptorType fwk.EntityKeyType, async bool, start time.Time, err error) {
	result, seconds := metrics.GoroutineResultSuccess, metrics.SinceInSeconds(start)
	if err != nil {
		result = metrics.GoroutineResultError
	}
	metrics.PreemptionExecutionDuration.WithLabelValues(string(preemptorType), result).Observe(seconds)
	if async {
		metrics.PreemptionGoroutinesDuration.WithLabelValues(result).Observe(seconds)
		metrics.PreemptionGoroutinesExecutionTotal.WithLabelValues(result).Inc()
	}
}
