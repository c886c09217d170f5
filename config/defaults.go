package config

import (
	"time"

	"k8s.io/kubernetes/pkg/apis/scheduling"
)

// DefaultHoldNamespace is the namespace that manifests/rbac.yaml creates.
const DefaultHoldNamespace = "rescheduler-holds"

// SetDefaults fills in every unset field that has a default.
func (a *ReschedulerArgs) SetDefaults() {
	if a.Mode == "" {
		a.Mode = ModeEnforce
	}
	setDefault(&a.BudgetOverridePriority, scheduling.SystemCriticalPriority)
	setDefault(&a.MaxWastedRounds, 3)
	setDefault(&a.StuckVictimTimeout, Duration{Duration: 30 * time.Second})
	setDefault(&a.MinTolerationSeconds, 600)
	setDefault(&a.HoldNamespace, DefaultHoldNamespace)
	if a.PodGroupKeys == nil {
		a.PodGroupKeys = ListDefaultPodGroupKeys()
	}
}

// ListDefaultPodGroupKeys returns the keys of Coscheduling, LeaderWorkerSet, JobSet, Kueue and Koordinator.
func ListDefaultPodGroupKeys() []string {
	return []string{
		"scheduling.x-k8s.io/pod-group",
		"leaderworkerset.sigs.k8s.io/group-key",
		"jobset.sigs.k8s.io/jobset-uid",
		"kueue.x-k8s.io/pod-group-name",
		"gang.scheduling.koordinator.sh/name",
	}
}

func setDefault[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}
