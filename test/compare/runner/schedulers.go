package runner

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

const (
	secondProfileConfig = "profiles: [{schedulerName: " + script.SecondSchedulerName + "}]"
	bothProfilesConfig  = "profiles: [{schedulerName: " + v1.DefaultSchedulerName + "}, {schedulerName: " + script.SecondSchedulerName + "}]"
)

// scheduler is one scheduler process of a side.
type scheduler struct {
	logName string
	options controlplane.SchedulerOptions
	// process is nil until the side has started it.
	process *controlplane.Scheduler
}

// newBaselineScheduler returns one stock scheduler for all scheduler names of the mode.
// Two would take the capacity that the other one frees, so their evictions would be no bound.
func newBaselineScheduler(mode script.Mode) *scheduler {
	baseline := &scheduler{logName: "stock.log", options: controlplane.SchedulerOptions{Binary: controlplane.Stock}}
	if mode == script.ModeSecondScheduler {
		baseline.options.Config = bothProfilesConfig
	}
	return baseline
}

func newCandidateSchedulers(mode script.Mode, binary controlplane.Binary) []*scheduler {
	if mode != script.ModeSecondScheduler {
		return []*scheduler{{logName: "ours.log", options: controlplane.SchedulerOptions{Binary: binary}}}
	}
	return []*scheduler{
		{logName: "ours-default-scheduler.log", options: controlplane.SchedulerOptions{Binary: controlplane.Stock}},
		{logName: "ours.log", options: controlplane.SchedulerOptions{Binary: binary, Config: secondProfileConfig}},
	}
}

func (s *side) startSchedulers(ctx context.Context) (err error) {
	if len(s.schedulers) > 1 {
		// A denied write to a node would not appear in the trace.
		rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes", "nodes/status"}, Verbs: []string{"patch", "update"}}
		if err := s.cluster.GrantSchedulerPermissions(ctx, rule); err != nil {
			return err
		}
	}
	for _, scheduler := range s.schedulers {
		scheduler.process, err = s.cluster.StartScheduler(ctx, scheduler.options)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *side) restartScheduler(ctx context.Context, scheduler *scheduler) error {
	if err := s.collectCounters(ctx, scheduler); err != nil {
		return err
	}
	return scheduler.process.Restart(ctx)
}

// collectCounters must be called once for each scheduler process, just before it ends.
func (s *side) collectCounters(ctx context.Context, schedulers ...*scheduler) error {
	for _, scheduler := range schedulers {
		if scheduler.process.Crashed() {
			return fmt.Errorf("a scheduler exited; %s ends with:\n%s", scheduler.logName, scheduler.process.LogTail(20))
		}
		metrics, err := scheduler.process.Metrics(ctx)
		if err != nil {
			return err
		}
		s.trace.PausedRejections += int(metrics.Sum("rescheduler_refusals_total", "reason", "Paused"))
		s.trace.WastedRounds += int(metrics.Sum("rescheduler_wasted_rounds_total"))
	}
	return nil
}

func readLogs(sides ...*side) map[string]string {
	logs := map[string]string{}
	for _, s := range sides {
		for _, scheduler := range s.schedulers {
			if scheduler.process != nil {
				logs[scheduler.logName] = scheduler.process.Log()
			}
		}
	}
	return logs
}
