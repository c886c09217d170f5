// Package metrics defines the plugin's metrics. Their names, labels and label values are public.
package metrics

import (
	"sync"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

const namespace = "rescheduler"

// The values of the labels kind, method, step, scope, event, outcome and by.
const (
	KindEvict = "evict"
	KindWait  = "wait"

	MethodEviction = "eviction"
	MethodDelete   = "delete"
	MethodUnbind   = "unbind"

	StepRecord = "record"
	StepHold   = "hold"
	StepPDB    = "budget"
	StepVictim = "victim"

	ScopePod        = "pod"
	ScopeController = "controller"

	HoldPlaced   = "placed"
	HoldReleased = "released"
	HoldExpired  = "expired"
	HoldSkipped  = "skipped"

	OutcomeSameCost              = "same_harm"
	OutcomeLowerCost             = "less_harm"
	OutcomeHigherCost            = "more_harm"
	OutcomeOnlyRescheduler       = "only_rescheduler"
	OutcomeOnlyDefaultPreemption = "only_stock"

	ByRescheduler       = "rescheduler"
	ByDefaultPreemption = "stock"
)

// The metrics.
var (
	Plans = newCounter("plans_total", "Plans that were executed, by whether they evict or only wait for terminating pods.",
		"kind", KindEvict, KindWait)
	UnprovenPlans = newCounter("unproven_plans_total", "Plans whose search reached its step limit, so that a cheaper one may have existed.", "")
	Victims       = newCounter("victims_total", "Pods that were preempted, by method.", "method", MethodEviction, MethodDelete, MethodUnbind)
	Rejections    = newCounter("refusals_total", "Attempts in which a pod could not preempt, by the main reason.", "reason", listReasons()...)
	FailedPlans   = newCounter("failed_plans_total", "Plans that ended early because an API request failed, by step.",
		"step", StepRecord, StepHold, StepPDB, StepVictim)
	PDBOverrides = newCounter("budget_overrides_total", "Plans that violated a PodDisruptionBudget.", "")
	WastedRounds = newCounter("wasted_rounds_total", "Rounds of eviction whose capacity served no pod of at least the preemptor's priority.", "")
	Pauses       = newCounter("pauses_total", "Pauses after maxWastedRounds, by what was paused.", "scope", ScopePod, ScopeController)
	StuckVictims = newCounter("stuck_victims_total", "Victims that were still terminating stuckVictimTimeout after their deletion time.", "")
	Holds        = newCounter("holds_total", "Holds on nodes, by what happened to them.", "event", HoldPlaced, HoldReleased, HoldExpired, HoldSkipped)

	ObservedPlans = newCounter("observed_plans_total", "Attempts in Observe mode, by how Rescheduler's plan compares with DefaultPreemption's.",
		"outcome", OutcomeSameCost, OutcomeLowerCost, OutcomeHigherCost, OutcomeOnlyRescheduler, OutcomeOnlyDefaultPreemption)
	ObservedVictims    = newCounter("observed_victims_total", "Victims in Observe mode, where both had a plan.", "by", ByDefaultPreemption, ByRescheduler)
	ObservedViolations = newCounter("observed_budget_violations_total", "PodDisruptionBudget violations in Observe mode.",
		"by", ByDefaultPreemption, ByRescheduler)

	HeldNodes         = newGauge("held_nodes", "Nodes that are known to carry a hold.")
	TrackedObjects    = newGauge("tracked_objects", "Records and timers kept for pods and controllers.")
	MissingPermission = newGauge("missing_permission", "1 for each optional permission that the scheduler's role lacks.", "permission")
	UnsupportedSkew   = newGauge("version_skew_unsupported", "1 if the API server's minor version is neither the emulated one nor the next.", "build", "emulated", "server")
	OutdatedEmulation = newGauge("emulated_version_outdated", "1 if the scheduler would now choose another version to emulate.")

	SearchDuration = metrics.NewHistogram(&metrics.HistogramOpts{
		Namespace: namespace, Name: "search_duration_seconds", Help: "Time to find a plan, or that there is none.",
		Buckets: metrics.ExponentialBuckets(0.00005, 2, 16), StabilityLevel: metrics.ALPHA,
	})
)

func listReasons() (values []string) {
	for _, row := range reason.Table() {
		values = append(values, string(row.Reason))
	}
	return values
}

// Counter has at most one label, with a closed set of values.
type Counter struct {
	vector *metrics.CounterVec
	values []string
}

func newCounter(name, help, label string, values ...string) Counter {
	var labels []string
	if label != "" {
		labels = []string{label}
	}
	options := &metrics.CounterOpts{Namespace: namespace, Name: name, Help: help, StabilityLevel: metrics.ALPHA}
	return Counter{metrics.NewCounterVec(options, labels), values}
}

// Inc adds 1 to the series of a label value.
func (c Counter) Inc(value ...string) { c.Add(1, value...) }

// Add adds count to the series of a label value.
func (c Counter) Add(count int, value ...string) {
	c.vector.WithLabelValues(value...).Add(float64(count))
}

func newGauge(name, help string, labels ...string) *metrics.GaugeVec {
	return metrics.NewGaugeVec(&metrics.GaugeOpts{Namespace: namespace, Name: name, Help: help, StabilityLevel: metrics.ALPHA}, labels)
}

// SetBool sets a gauge to 1 or 0.
func SetBool(gauge metrics.GaugeMetric, value bool) {
	if value {
		gauge.Set(1)
	} else {
		gauge.Set(0)
	}
}

// Register serves every series from zero, so that a rate over the first increase is not lost.
var Register = sync.OnceFunc(func() {
	legacyregistry.MustRegister(HeldNodes, TrackedObjects, MissingPermission, UnsupportedSkew, OutdatedEmulation, SearchDuration)
	for _, c := range []Counter{
		Plans, UnprovenPlans, Victims, Rejections, FailedPlans, PDBOverrides, WastedRounds,
		Pauses, StuckVictims, Holds, ObservedPlans, ObservedVictims, ObservedViolations,
	} {
		legacyregistry.MustRegister(c.vector)
		if len(c.values) == 0 {
			c.Add(0)
		}
		for _, value := range c.values {
			c.Add(0, value)
		}
	}
})
