package main

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

//go:embed expectations.yaml
var expectationsFile []byte

// expectations is how a run may depart from "every test reaches the plugin and passes".
type expectations struct {
	// Skipped and Unreached map the name of a test to the reason.
	Skipped     map[string]string `json:"skipped"`
	Unreached   map[string]string `json:"unreached"`
	Differences []difference      `json:"differences"`
}

// difference is a deliberate one: its cases must fail.
type difference struct {
	Reason string `json:"reason"`
	// Cases are prefixes of names, since upstream appends feature gates to them.
	Cases []string `json:"cases"`
}

func loadExpectations() (expectations, error) {
	var e expectations
	if err := yaml.UnmarshalStrict(expectationsFile, &e); err != nil {
		return e, fmt.Errorf("reading expectations.yaml: %w", err)
	}
	return e, nil
}

func (e expectations) buildSkipPattern() string {
	return "^(" + strings.Join(slices.Sorted(maps.Keys(e.Skipped)), "|") + ")$"
}

func (e expectations) listPrefixes() []string {
	var all []string
	for _, d := range e.Differences {
		all = append(all, d.Cases...)
	}
	return all
}

// checkOutcomes reports the cases that did not end as expected.
func (e expectations) checkOutcomes(rs *results) []string {
	problems, cases, prefixes := slices.Clone(rs.packageFailures), rs.listCases(), e.listPrefixes()
	if len(cases) == 0 {
		problems = append(problems, "no test ran")
	}
	for _, r := range cases {
		listed := slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(r.name, prefix) })
		switch {
		case r.action == "":
			problems = append(problems, "did not end: "+r.name)
		case r.action == "fail" && !listed:
			problems = append(problems, "failed: "+r.name)
		case r.action != "fail" && listed:
			problems = append(problems, "listed as a difference, but did not fail: "+r.name)
		}
	}
	return problems
}

// checkCoverage reports, of a whole run, the tests that say nothing about the
// plugin and the expectations that are out of date.
func (e expectations) checkCoverage(rs *results) []string {
	var problems []string
	reached := map[string]bool{}
	for _, r := range rs.all {
		reached[r.getTopLevelName()] = reached[r.getTopLevelName()] || r.reached
	}
	for _, test := range slices.Sorted(maps.Keys(reached)) {
		if _, listed := e.Unreached[test]; !listed && !reached[test] {
			problems = append(problems, "never reached the plugin: "+test)
		}
	}
	for _, test := range slices.Sorted(maps.Keys(e.Unreached)) {
		if did, ran := reached[test]; did || !ran {
			problems = append(problems, "listed as unreached, but reached the plugin or did not run: "+test)
		}
	}
	for _, prefix := range e.listPrefixes() {
		if !slices.ContainsFunc(rs.all, func(r *result) bool { return strings.HasPrefix(r.name, prefix) }) {
			problems = append(problems, "listed as a difference, but did not run: "+prefix)
		}
	}
	return problems
}
