package evaluate

import (
	"slices"
	"time"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/compare/trace"
)

// Summary holds the figures of one side, summed over any number of traces.
type Summary struct {
	// RunningCount counts pods that were running in the end, and UpperRunningCount those of the upper tiers.
	RunningCount, UpperRunningCount int
	EvictionCount, EvictedCPU       int
	// LostRunningTime is the time that evicted Job pods had run.
	LostRunningTime                                     time.Duration
	PausedWorkloadCount, PausedRejections, WastedRounds int
	// These divide the victims with a known preemptor by the preemptor's scheduler name.
	DefaultSchedulerEvictionCount, SecondSchedulerEvictionCount int
	HoldCount, FailedCount                                      int

	sortedWaits []time.Duration
}

// AddTrace adds the figures of a trace.
func (s *Summary) AddTrace(source *script.Script, t *trace.Trace) {
	for _, pod := range t.Pods {
		if pod.IsRunning() {
			s.RunningCount++
			if pod.Priority > script.PriorityLow {
				s.UpperRunningCount++
			}
		}
		if hasComparableWait(pod) {
			s.sortedWaits = append(s.sortedWaits, t.FindWaitEnd(pod)-pod.Created)
		}
		if pod.Failed {
			s.FailedCount++
		}
		if pod.Evicted {
			if preemptor, found := t.FindPod(pod.PreemptorUID); found && source.FindWorkload(preemptor.Workload).UsesSecondScheduler {
				s.SecondSchedulerEvictionCount++
			} else if found {
				s.DefaultSchedulerEvictionCount++
			}
			s.EvictionCount++
			s.EvictedCPU += pod.CPU
			if source.FindWorkload(pod.Workload).Kind == script.Job && pod.Started != trace.Never {
				s.LostRunningTime += pod.Ended - pod.Started
			}
		}
	}
	slices.Sort(s.sortedWaits)
	s.PausedWorkloadCount += len(listPausedWorkloads(t))
	s.HoldCount += len(t.Holds)
	s.PausedRejections += t.PausedRejections
	s.WastedRounds += t.WastedRounds
}

// FindWaitQuantile returns a quantile, from 0 to 1, of the waits of upper-tier pods.
func (s *Summary) FindWaitQuantile(quantile float64) time.Duration {
	if len(s.sortedWaits) == 0 {
		return 0
	}
	return s.sortedWaits[int(quantile*float64(len(s.sortedWaits)-1))]
}
