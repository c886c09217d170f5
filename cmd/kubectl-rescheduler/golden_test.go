package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
)

// Scripts depend on every string in this file and in testdata/golden. Add to them, and never change one.

// releasedSnapshot is what release 0.1.0 wrote for a cluster with an object of every kind.
const releasedSnapshot = "testdata/golden/snapshot-0.1.0."

// listJSONFields returns the path, tag options and kind of each field under path.
func listJSONFields(path string, goType reflect.Type) (fields []string) {
	switch {
	case goType == reflect.TypeFor[time.Time]():
		return []string{path + " time"}
	case goType.Kind() == reflect.Pointer:
		return listJSONFields(path, goType.Elem())
	case goType.Kind() == reflect.Slice:
		return listJSONFields(path+"[]", goType.Elem())
	case goType.Kind() != reflect.Struct:
		return []string{path + " " + goType.Kind().String()}
	}
	for field := range goType.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "-":
		case field.Anonymous:
			fields = append(fields, listJSONFields(path, field.Type)...)
		case options != "":
			fields = append(fields, listJSONFields(path+"."+name+"?", field.Type)...)
		default:
			fields = append(fields, listJSONFields(path+"."+name, field.Type)...)
		}
	}
	return fields
}

func listReportFields() []string {
	return slices.Concat(
		listJSONFields("explain", reflect.TypeFor[report.Explanation]()),
		listJSONFields("simulate", reflect.TypeFor[report.Simulation]()),
		listJSONFields("check", reflect.TypeFor[report.CheckReport]()),
		listJSONFields("release-holds", reflect.TypeFor[report.ReleaseReport]()))
}

func TestGoldenJSONFields(t *testing.T) {
	require.Equal(t, readFile(t, "testdata/golden/json-fields.txt"), strings.Join(listReportFields(), "\n")+"\n")
}

func TestGoldenOutcomes(t *testing.T) {
	require.Equal(t, []report.Outcome{"Bound", "Gated", "Fits", "Waits", "Preempts", "Paused", "Blocked"},
		[]report.Outcome{report.Bound, report.Gated, report.Fits, report.Waits, report.Preempts, report.Paused, report.Blocked})
}

func TestGoldenCheckNames(t *testing.T) {
	var names []string
	for _, check := range runJSON[report.CheckReport](t, readFile(t, exampleCluster), "check").Checks {
		names = append(names, check.Name)
	}
	require.Equal(t, []string{"Version skew", "Permissions", "Annotations", "Budgets", "Critical pods", "Holds"}, names)
}

func TestGoldenCommandsAndFlags(t *testing.T) {
	listFlags := func(cmd *cobra.Command) (flags []string) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			flags = append(flags, strings.TrimSuffix(fmt.Sprintf("--%s=%s -%s", f.Name, f.DefValue, f.Shorthand), " -"))
		})
		return flags
	}
	root, actual := newRootCommand(genericiooptions.NewTestIOStreamsDiscard()), map[string][]string{}
	for _, cmd := range root.Commands() {
		actual[cmd.Name()] = listFlags(cmd)
	}
	require.Equal(t, map[string][]string{
		"check":         {"--config=", "--emulated-version=", "--exit-code=false", "--feature-gates=", "--output= -o", "--scheduler-user=system:kube-scheduler", "--snapshot=[]"},
		"explain":       {"--compare=false", "--config=", "--emulated-version=", "--feature-gates=", "--output= -o", "--runners-up=3", "--snapshot=[]"},
		"release-holds": {"--dry-run=false", "--output= -o"},
		"simulate":      {"--compare=false", "--config=", "--emulated-version=", "--exit-code=false", "--feature-gates=", "--filename=[] -f", "--output= -o", "--snapshot=[]"},
		"snapshot":      {"--output= -o", "--snapshot=[]"},
	}, actual)
	require.Subset(t, listFlags(root), []string{"--as=", "--context=", "--kubeconfig=", "--namespace= -n", "--v= -v"})
}

func TestGoldenExitCodes(t *testing.T) {
	const onExample = " --snapshot " + exampleCluster
	for args, expected := range map[string]int{
		"explain shop/checkout" + onExample:                      0,
		"explain shop/absent" + onExample:                        1,
		"explain --unknown-flag":                                 1,
		"simulate -f " + exampleManifest + onExample:             0,
		"simulate --exit-code -f " + exampleManifest + onExample: 2,
		"simulate --exit-code -f absent.yaml" + onExample:        1,
		"check --exit-code" + onExample:                          0,
		"check --snapshot -":                                     0,
		"check --exit-code --snapshot -":                         2,
		"snapshot" + onExample:                                   0,
		"release-holds":                                          1,
	} {
		actual := runPlugin(t, encodeOrigin("v1.20")+readFile(t, exampleCluster), strings.Fields(args)...)
		require.Equal(t, expected, actual.status, "%s: %s", args, actual.stderr)
	}
}

func TestGoldenSnapshotIsReadWhole(t *testing.T) {
	for _, input := range formats {
		for _, output := range formats {
			actual := runPlugin(t, "", "snapshot", "--snapshot", releasedSnapshot+input, "-o", output)
			require.Equal(t, readFile(t, releasedSnapshot+output), actual.stdout, "from %s to %s", input, output)
			require.NotContains(t, actual.stderr, "skipped")
			require.NotContains(t, actual.stderr, "ignored ")
		}
	}
}

// The snapshot's time, pause record and hold all decide this report.
func TestGoldenSnapshotIsExplained(t *testing.T) {
	actual := runJSON[map[string]json.RawMessage](t, readFile(t, releasedSnapshot+formatYAML), "explain", "preemptor")
	require.Equal(t, []string{"holds", "node", "notes", "outcome", "pausedUntil", "plan", "pod", "unfit", "usage", "wastedRounds"}, slices.Sorted(maps.Keys(actual)))
	require.JSONEq(t, `"Paused"`, string(actual["outcome"]))
	require.JSONEq(t, `"2027-01-01T12:05:00Z"`, string(actual["pausedUntil"]))
	require.JSONEq(t, `[{"node": "node", "pod": "default/preemptor", "expires": "2027-01-01T12:01:00Z"}]`, string(actual["holds"]))
}
