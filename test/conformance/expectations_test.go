package main

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"kube-rescheduler.dev/rescheduler/test/conformance/adapter"
)

// parseRun reads a run of one package, written as "ACTION [TEST]" or "output TEXT".
func parseRun(t *testing.T, lines ...string) *results {
	t.Helper()
	var stream bytes.Buffer
	for _, line := range lines {
		e := event{Package: "suite"}
		e.Action, e.Test, _ = strings.Cut(line, " ")
		if e.Action == "output" {
			e.Output, e.Test = e.Test, ""
		}
		require.NoError(t, json.NewEncoder(&stream).Encode(e))
	}
	rs, err := readResults(&stream, io.Discard, io.Discard)
	require.NoError(t, err)
	return rs
}

func TestExpectationsAreChecked(t *testing.T) {
	const reach = "output " + adapter.Marker
	passes := []string{"run TestA", "run TestA/x_(gate)", reach, "pass TestA/x_(gate)", "pass TestA", "pass"}
	fails := []string{"run TestA", "run TestA/x_(gate)", reach, "fail TestA/x_(gate)", "fail TestA", "fail"}
	idles := []string{"run TestA", "pass TestA", "pass"}
	differs := func(prefix string) expectations {
		return expectations{Differences: []difference{{Cases: []string{prefix}}}}
	}
	unreached := expectations{Unreached: map[string]string{"TestA": ""}}

	for name, tc := range map[string]struct {
		run      []string
		listed   expectations
		expected []string
	}{
		"a pass":                  {run: passes},
		"an unlisted failure":     {run: fails, expected: []string{"failed: TestA/x_(gate)"}},
		"a listed failure":        {run: fails, listed: differs("TestA/x_")},
		"a listed case passes":    {run: passes, listed: differs("TestA/x_"), expected: []string{"listed as a difference, but did not fail: TestA/x_(gate)"}},
		"a listed case is gone":   {run: passes, listed: differs("TestB"), expected: []string{"listed as a difference, but did not run: TestB"}},
		"the plugin never ran":    {run: idles, expected: []string{"never reached the plugin: TestA"}},
		"as listed, it never ran": {run: idles, listed: unreached},
		"it ran although listed":  {run: passes, listed: unreached, expected: []string{"listed as unreached, but reached the plugin or did not run: TestA"}},
		"a build failure":         {run: []string{"fail"}, expected: []string{"suite failed outside its tests", "no test ran"}},
		"a parent fails by itself": {
			run:      []string{"run TestA", "run TestA/x", reach, "pass TestA/x", "fail TestA", "fail"},
			expected: []string{"failed: TestA"},
		},
		"a crash after a listed failure": {
			run:    []string{"run TestA", "run TestA/x", reach, "fail TestA/x", "fail"},
			listed: differs("TestA/x"), expected: []string{"did not end: TestA"},
		},
		"a leak after a listed failure": {
			run:    []string{"run TestA", reach, "fail TestA", "output " + leakReport, "fail"},
			listed: differs("TestA"), expected: []string{"suite leaked goroutines"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			rs := parseRun(t, tc.run...)
			if diff := cmp.Diff(tc.expected, append(tc.listed.checkOutcomes(rs), tc.listed.checkCoverage(rs)...)); diff != "" {
				t.Errorf("problems (-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestEveryExpectationIsDocumented(t *testing.T) {
	listed, err := loadExpectations()
	require.NoError(t, err)
	page, err := os.ReadFile("../../docs/conformance.md")
	require.NoError(t, err)
	for _, name := range slices.Concat(slices.Collect(maps.Keys(listed.Skipped)), slices.Collect(maps.Keys(listed.Unreached)), listed.listPrefixes()) {
		if !bytes.Contains(page, []byte(name)) {
			t.Errorf("docs/conformance.md does not mention %s", name)
		}
	}
}
