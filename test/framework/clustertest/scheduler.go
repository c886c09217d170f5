package clustertest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

const logTailLines = 60

// Scheduler is a scheduler that belongs to one test.
type Scheduler struct {
	*controlplane.Scheduler
	cluster *Cluster
}

// StartScheduler starts a scheduler and waits until it is ready. The test fails
// if the scheduler crashes, and a failed test prints the tail of its log.
func (c *Cluster) StartScheduler(options controlplane.SchedulerOptions) *Scheduler {
	c.t.Helper()
	s, err := c.Cluster.StartScheduler(c.t.Context(), options)
	require.NoError(c.t, err)
	c.t.Cleanup(func() {
		if s.Crashed() {
			c.t.Error("the scheduler exited by itself")
		}
		s.Kill()
		if c.t.Failed() {
			c.t.Logf("the scheduler's log ends:\n%s", s.LogTail(logTailLines))
		}
	})
	return &Scheduler{s, c}
}

// Restart kills the scheduler if it runs, and starts it anew.
func (s *Scheduler) Restart() {
	s.cluster.t.Helper()
	require.NoError(s.cluster.t, s.Scheduler.Restart(s.cluster.t.Context()))
}

// Metrics scrapes the scheduler.
func (s *Scheduler) Metrics() controlplane.Metrics {
	s.cluster.t.Helper()
	metrics, err := s.Scheduler.Metrics(s.cluster.t.Context())
	require.NoError(s.cluster.t, err)
	return metrics
}

// WaitForMetric waits until the series with the labels add up to at least the value.
func (s *Scheduler) WaitForMetric(atLeast float64, name string, labels ...string) {
	s.cluster.t.Helper()
	s.cluster.Wait(fmt.Sprintf("%s%v to reach %v", name, labels, atLeast), func(context.Context) error {
		if sum := s.Metrics().Sum(name, labels...); sum < atLeast {
			return fmt.Errorf("the value is %v", sum)
		}
		return nil
	})
}

// WaitForLog waits until the log has the text.
func (s *Scheduler) WaitForLog(text string) {
	s.cluster.t.Helper()
	s.cluster.Wait(fmt.Sprintf("the scheduler to log %q", text), func(context.Context) error {
		if !strings.Contains(s.Log(), text) {
			return errors.New("the log does not contain it")
		}
		return nil
	})
}
