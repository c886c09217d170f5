// Package config holds the arguments of the Rescheduler plugin, and puts the
// plugin in DefaultPreemption's place in a KubeSchedulerConfiguration.
package config

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
)

// PluginName is the plugin's name in a KubeSchedulerConfiguration.
const PluginName = "Rescheduler"

// Mode selects the plugin that preempts for an unschedulable pod.
type Mode string

const (
	// ModeEnforce executes Rescheduler's plans.
	ModeEnforce Mode = "Enforce"
	// ModeObserve lets DefaultPreemption act, and reports how our plan differs.
	ModeObserve Mode = "Observe"
)

// ReschedulerArgs configures the plugin. One type serves as both the v1 and
// the internal version, so it needs no generated conversion.
type ReschedulerArgs struct {
	metav1.TypeMeta `json:",inline"`

	// Mode defaults to Enforce.
	Mode Mode `json:"mode,omitempty"`
	// BudgetOverridePriority is the priority from which a preemptor may violate
	// PodDisruptionBudgets as a last resort. Defaults to system-cluster-critical.
	BudgetOverridePriority *int32 `json:"budgetOverridePriority,omitempty"`
	// MaxWastedRounds is how often a pod, or the pods of one controller, may
	// evict without getting to run before they are paused. Defaults to 3.
	MaxWastedRounds *int32 `json:"maxWastedRounds,omitempty"`
	// StuckVictimTimeout is how long past its deletion time a pod still counts
	// as freeing its capacity. Defaults to 30s.
	StuckVictimTimeout *Duration `json:"stuckVictimTimeout,omitempty"`
	// MinTolerationSeconds is how long a preemptor must tolerate a node's
	// NoExecute taints for anything to be evicted there. Defaults to 600.
	MinTolerationSeconds *int64 `json:"minTolerationSeconds,omitempty"`
	// PreemptionDelay is how long a pod must have been unschedulable before it
	// preempts. System-critical pods do not wait. Defaults to 0s.
	PreemptionDelay Duration `json:"preemptionDelay"`
	// MaxGracePeriodSeconds caps the victims' own grace period.
	MaxGracePeriodSeconds *int64 `json:"maxGracePeriodSeconds,omitempty"`
	// MaxEvictionsPerMinute limits evictions for the whole process.
	MaxEvictionsPerMinute *int32 `json:"maxEvictionsPerMinute,omitempty"`
	// ResourceWeights gives the CPU equivalents of one unit of a resource or DeviceClass, which for
	// memory, storage and huge pages is a GiB. Names that it omits keep their default weights.
	ResourceWeights map[string]float64 `json:"resourceWeights,omitempty"`
	// PodGroupKeys are the labels and annotations whose value names an all-or-nothing group. A pod's first one applies.
	PodGroupKeys []string `json:"podGroupKeys,omitzero"`
	// HoldNamespace is where placeholder pods reserve capacity against other schedulers. It is
	// the same for all profiles. Defaults to rescheduler-holds. The empty string turns holds off.
	HoldNamespace *string `json:"holdNamespace,omitempty"`

	// Profile is filled in from the rest of the configuration, which a plugin
	// cannot otherwise see. It is never read from a file or written to one.
	Profile ProfileInfo `json:"-"`
}

// ProfileInfo is what the plugin needs to know of the configuration around it.
type ProfileInfo struct {
	// SchedulerNames are the names of all profiles in this process.
	SchedulerNames []string
	// DefaultPreemptionArgs are the profile's, which Observe mode honors.
	DefaultPreemptionArgs configv1.DefaultPreemptionArgs
	// MisspelledNames are the plugin names in the profile that were meant to be PluginName.
	MisspelledNames []string
}

// IsPassive reports whether DefaultPreemption alone acts for the named profile. In Observe mode a
// second scheduler executes its choices itself, since without holds they would be repeated forever.
func (a *ReschedulerArgs) IsPassive(profileName string) bool {
	return a.Mode == ModeObserve && (profileName == v1.DefaultSchedulerName || slices.Contains(a.Profile.SchedulerNames, v1.DefaultSchedulerName))
}

// DeepCopyObject implements runtime.Object.
func (a *ReschedulerArgs) DeepCopyObject() runtime.Object {
	out := *a
	out.BudgetOverridePriority = clone(a.BudgetOverridePriority)
	out.MaxWastedRounds = clone(a.MaxWastedRounds)
	out.StuckVictimTimeout = clone(a.StuckVictimTimeout)
	out.MinTolerationSeconds = clone(a.MinTolerationSeconds)
	out.MaxGracePeriodSeconds = clone(a.MaxGracePeriodSeconds)
	out.MaxEvictionsPerMinute = clone(a.MaxEvictionsPerMinute)
	out.ResourceWeights, out.PodGroupKeys = maps.Clone(a.ResourceWeights), slices.Clone(a.PodGroupKeys)
	out.HoldNamespace = clone(a.HoldNamespace)
	out.Profile.SchedulerNames = slices.Clone(a.Profile.SchedulerNames)
	out.Profile.MisspelledNames = slices.Clone(a.Profile.MisspelledNames)
	a.Profile.DefaultPreemptionArgs.DeepCopyInto(&out.Profile.DefaultPreemptionArgs)
	return &out
}

func clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
