package controlplane

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/component-base/metrics/testutil"
)

// Metrics is one scrape of a scheduler. Histograms appear as NAME_sum, NAME_count and NAME_bucket.
type Metrics testutil.Metrics

// Metrics scrapes the scheduler.
func (s *Scheduler) Metrics(ctx context.Context) (Metrics, error) {
	text, err := s.Get(ctx, "/metrics")
	if err != nil {
		return nil, err
	}
	metrics := testutil.NewMetrics()
	if err := testutil.ParseMetrics(string(text), &metrics); err != nil {
		return nil, fmt.Errorf("parsing the scheduler's metrics: %w", err)
	}
	return Metrics(metrics), nil
}

// Sum adds up the series of a metric that have the labels, given as name, value, name, value.
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for _, sample := range m[name] {
		if hasLabels(sample.Metric, labels) {
			sum += float64(sample.Value)
		}
	}
	return sum
}

func hasLabels(metric model.Metric, labels []string) bool {
	for i := 0; i < len(labels); i += 2 {
		if string(metric[model.LabelName(labels[i])]) != labels[i+1] {
			return false
		}
	}
	return true
}

// CPUTime is the user and system time of the current process.
func (m Metrics) CPUTime() time.Duration {
	return time.Duration(m.Sum("process_cpu_seconds_total") * float64(time.Second))
}

// RSS is the resident memory in bytes.
func (m Metrics) RSS() int64 { return int64(m.Sum("process_resident_memory_bytes")) }

// Goroutines is the number of goroutines.
func (m Metrics) Goroutines() int { return int(m.Sum("go_goroutines")) }
