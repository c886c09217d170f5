package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"kube-rescheduler.dev/rescheduler/test/conformance/adapter"
)

// event is a line of go test -json.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

// result is the outcome of a test or a subtest.
type result struct {
	name string
	// action is pass, fail or skip, and empty if the test never ended.
	action string
	// reached is set if the plugin was asked to preempt during the test.
	reached     bool
	hasSubtests bool
	output      strings.Builder
}

func (r *result) getTopLevelName() string {
	top, _, _ := strings.Cut(r.name, "/")
	return top
}

// results are those of one run, in the order in which the tests began.
type results struct {
	all []*result
	// packageFailures says what failed outside any test.
	packageFailures []string
}

// leakReport is how upstream's TestMain reports goroutines that outlive the tests.
const leakReport = "EtcdMain goroutine check"

// reader follows go test -json. Packages run at once, but the tests of one
// package do not, so output belongs to the package's innermost running test.
// The event's own Test is wrong whenever a shared API server logs to a parent.
type reader struct {
	results
	running       map[string][]*result
	hasFailedTest map[string]bool
	log, progress io.Writer
}

// readResults gives log each case's output in one piece, and progress a line for each test.
func readResults(events io.Reader, log, progress io.Writer) (*results, error) {
	rd := reader{running: map[string][]*result{}, hasFailedTest: map[string]bool{}, log: log, progress: progress}
	for decoder := json.NewDecoder(events); ; {
		var e event
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			return &rd.results, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading the output of go test: %w", err)
		}
		switch e.Action {
		case "build-output":
			fmt.Fprint(progress, e.Output)
		case "run":
			rd.beginTest(e)
		case "output":
			rd.recordOutput(e)
		case "pass", "fail", "skip":
			if e.Test == "" {
				rd.endPackage(e)
			} else {
				rd.endTest(e)
			}
		}
	}
}

func (rd *reader) beginTest(e event) {
	for _, parent := range rd.running[e.Package] {
		parent.hasSubtests = true
	}
	r := &result{name: e.Test}
	rd.all, rd.running[e.Package] = append(rd.all, r), append(rd.running[e.Package], r)
}

func (rd *reader) recordOutput(e event) {
	if strings.Contains(e.Output, leakReport) {
		rd.packageFailures = append(rd.packageFailures, e.Package+" leaked goroutines")
	}
	running := rd.running[e.Package]
	if len(running) == 0 {
		fmt.Fprint(rd.log, e.Output)
		return
	}
	r := running[len(running)-1]
	r.output.WriteString(e.Output)
	r.reached = r.reached || strings.Contains(e.Output, adapter.Marker)
}

func (rd *reader) endTest(e event) {
	rd.running[e.Package] = slices.DeleteFunc(rd.running[e.Package], func(r *result) bool {
		if r.name != e.Test {
			return false
		}
		r.action = e.Action
		fmt.Fprint(rd.log, r.output.String())
		r.output.Reset()
		return true
	})
	if e.Action == "fail" {
		rd.hasFailedTest[e.Package] = true
	}
	if !strings.Contains(e.Test, "/") {
		fmt.Fprintf(rd.progress, "ran %s (%.0fs)\n", e.Test, e.Elapsed)
	}
}

func (rd *reader) endPackage(e event) {
	for _, r := range rd.running[e.Package] {
		fmt.Fprint(rd.log, r.output.String())
	}
	if e.Action == "fail" && !rd.hasFailedTest[e.Package] {
		rd.packageFailures = append(rd.packageFailures, e.Package+" failed outside its tests")
	}
}

// listCases are the tests without subtests, and any other that failed by itself.
func (rs *results) listCases() []*result {
	return slices.DeleteFunc(slices.Clone(rs.all), func(r *result) bool {
		explains := func(sub *result) bool {
			return sub.action == r.action && strings.HasPrefix(sub.name, r.name+"/")
		}
		return r.hasSubtests && (r.action == "pass" || slices.ContainsFunc(rs.all, explains))
	})
}
