package manifests

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// Prometheus' parser would bring all of Prometheus into go.mod. These read the
// little of PromQL that our queries use, and `make test-alerts` runs the real one.
var (
	seriesPattern   = regexp.MustCompile(`\b((?:re)?scheduler_\w+)(?:\{([^}]*)\})?`)
	matcherPattern  = regexp.MustCompile(`(\w+)(?:=~|!=|=)"([^"]*)"`)
	groupingPattern = regexp.MustCompile(`by \(([^)]*)\)`)
	templatePattern = regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
)

// scrapeLabels are added by Prometheus.
var scrapeLabels = []string{"job", "instance"}

// query is an expression, and the text into which its labels are put.
type query struct{ expr, caption string }

type alert struct {
	Alert, Expr string
	Annotations struct{ Summary string }
}

func readAlerts(t *testing.T) []alert {
	var file struct{ Groups []struct{ Rules []alert } }
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, "manifests/monitoring/alerts.yaml")), &file))
	return file.Groups[0].Rules
}

func readDashboardQueries(t *testing.T) []query {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, "manifests/monitoring/dashboard.json")), &dashboard))
	var queries []query
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, query{expr: variable.Query})
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, query{target.Expr, target.LegendFormat})
		}
	}
	return queries
}

// check reports the metrics, labels and label values of a query that are not served.
func (q query) check(served controlplane.Metrics) error {
	selectors := seriesPattern.FindAllStringSubmatch(q.expr, -1)
	if len(selectors) == 0 {
		return fmt.Errorf("%s uses none of the scheduler's metrics", q.expr)
	}
	var labels []string
	for _, match := range slices.Concat(groupingPattern.FindAllStringSubmatch(q.expr, -1), templatePattern.FindAllStringSubmatch(q.caption, -1)) {
		labels = append(labels, strings.Split(match[1], ", ")...)
	}
	var errs []error
	for _, selector := range selectors {
		name := selector[1]
		expect := func(label, value string) {
			has := func(s *model.Sample) bool {
				actual, ok := s.Metric[model.LabelName(label)]
				return ok && (value == "" || string(actual) == value)
			}
			if !slices.Contains(scrapeLabels, label) && !slices.ContainsFunc(served[name], has) {
				errs = append(errs, fmt.Errorf("no series %s{%s=%q} for %s", name, label, value, q.expr))
			}
		}
		expect(model.MetricNameLabel, name)
		for _, label := range labels {
			expect(label, "")
		}
		for _, matcher := range matcherPattern.FindAllStringSubmatch(selector[2], -1) {
			for value := range strings.SplitSeq(matcher[2], "|") {
				expect(matcher[1], value)
			}
		}
	}
	return errors.Join(errs...)
}

// The scheduler is idle: a series that first appears with its first event
// would hide that event from increase().
func TestMonitoringUsesServedSeries(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	queries, page := readDashboardQueries(t), readFile(t, "docs/operating.md")
	for _, a := range readAlerts(t) {
		queries = append(queries, query{a.Expr, a.Annotations.Summary})
		if !strings.Contains(page, "| `"+a.Alert+"` |") {
			t.Errorf("docs/operating.md has no row for the alert %s", a.Alert)
		}
	}
	var served controlplane.Metrics
	c.Wait("every series to be served", func(context.Context) error {
		served = s.Metrics()
		var errs []error
		for _, q := range queries {
			errs = append(errs, q.check(served))
		}
		return errors.Join(errs...)
	})

	histogramPart := regexp.MustCompile(`_(bucket|sum|count)$`)
	for name, samples := range served {
		if !strings.HasPrefix(name, "rescheduler_") {
			continue
		}
		if !strings.Contains(page, "| `"+histogramPart.ReplaceAllString(name, "")+"` |") {
			t.Errorf("docs/operating.md has no row for the metric %s", name)
		}
		for _, sample := range samples {
			if reason, ok := sample.Metric["reason"]; ok && !strings.Contains(page, "| `"+string(reason)+"` |") {
				t.Errorf("docs/operating.md has no row for the reason %s", reason)
			}
		}
	}
}
