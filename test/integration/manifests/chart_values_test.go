package manifests

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
)

func TestChartRejectsInvalidValues(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ values, expected string }{
		"no image":                     {"replicas: 2", "/image/repository"},
		"a version as the tag":         {"image: {repository: example.com/r, tag: v1.0.0+rescheduler}", "/image/tag"},
		"the default scheduler's name": {imageValues + "schedulerName: default-scheduler", "/schedulerName"},
		"a misspelled value":           {imageValues + "replica: 3", "replica"},
		"a misspelled argument":        {imageValues + "args: {maxWastedRound: 3}", "maxWastedRound"},
		"an unknown mode":              {imageValues + "args: {mode: observe}", "/args/mode"},
		"a duration with no unit":      {imageValues + "args: {preemptionDelay: '30'}", "/args/preemptionDelay"},
		"credentials with no key":      {imageValues + "serviceMonitor: {credentials: {name: scraper}}", "/serviceMonitor/credentials"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := runHelm(t, tc.values, "template", chart); err == nil || !strings.Contains(err.Error(), tc.expected) {
				t.Errorf("the error is %v, expected one about %s", err, tc.expected)
			}
		})
	}
}

// listArgumentNames are the fields of ReschedulerArgs, as a file spells them.
func listArgumentNames() []string {
	var names []string
	for field := range reflect.TypeFor[config.ReschedulerArgs]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func TestChartSchemaHasEveryArgument(t *testing.T) {
	type schema struct{ Properties map[string]schema }
	var values schema
	require.NoError(t, json.Unmarshal([]byte(readFile(t, "manifests/chart/values.schema.json")), &values))
	if diff := cmp.Diff(listArgumentNames(), slices.Sorted(maps.Keys(values.Properties["args"].Properties))); diff != "" {
		t.Errorf("arguments (-ReschedulerArgs +schema):\n%s", diff)
	}
}

func TestChartUpgradesToEveryValue(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	r := install(t, c, "")
	before := r.pod.Annotations
	r.runHelm(readFile(t, "test/integration/manifests/testdata/values.yaml"), "upgrade", releaseName, chart)
	r.load()
	for key, checksum := range before {
		if r.pod.Annotations[key] == checksum {
			t.Errorf("%s did not change with the configuration", key)
		}
	}
	if replicas := *find[*appsv1.Deployment](t, r.manifest).Spec.Replicas; replicas != 3 {
		t.Errorf("replicas is %d, expected 3", replicas)
	}

	s := r.startReplica(r.account)
	running, err := s.Get(t.Context(), "/configz")
	require.NoError(t, err)
	for _, expected := range []string{
		`"schedulerName":"batch"`, `"mode":"Observe"`, `"budgetOverridePriority":2000001000`, `"minTolerationSeconds":0`,
		`"maxEvictionsPerMinute":1000000`, `"type":"MostAllocated"`, `"disabled":[{"name":"ImageLocality"`,
	} {
		if !strings.Contains(string(running), expected) {
			t.Errorf("the running configuration lacks %s:\n%s", expected, running)
		}
	}
	s.WaitForMetric(1, "kubernetes_feature_enabled", "name", "SchedulerAsyncAPICalls")
	s.WaitForLog(`"msg":"Kubernetes versions"`)
}
