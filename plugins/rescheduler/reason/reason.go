// Package reason lists why a pod does not preempt, in one table that the
// planner, the metrics, the requeuer and the kubectl plugin all read.
package reason

import (
	"fmt"
	"time"

	"kube-rescheduler.dev/rescheduler/config"
)

// Reason is why a preemptor is rejected, a node is infeasible or a pod is
// excluded as a victim. Its value appears in metrics and in JSON output.
type Reason string

// The reasons. Each has a row in the table below.
const (
	None                Reason = ""
	Unresolvable        Reason = "NotHelpful"
	InsufficientVictims Reason = "TooImportant"
	Nominated           Reason = "Nominated"
	Unreachable         Reason = "Unreachable"
	ShortToleration     Reason = "BriefToleration"
	KubeletAdmission    Reason = "KubeletAdmission"
	PDB                 Reason = "Budget"
	Protected           Reason = "Protected"
	Stuck               Reason = "Stuck"
	EvictionDenied      Reason = "Refused"
	Mirror              Reason = "Mirror"
	Filter              Reason = "Filter"
	Extender            Reason = "Extender"
	Ineligible          Reason = "Ineligible"
	Starting            Reason = "Starting"
	Delay               Reason = "Delay"
	Paused              Reason = "Paused"
	Backoff             Reason = "CoolOff"
	RateLimit           Reason = "RateLimit"
)

// Trigger is a kind of change that the scheduling queue ignores, and after
// which a reason may no longer apply.
type Trigger string

// The triggers.
const (
	NodeUpdated          Trigger = "NodeUpdated"
	PriorityClassUpdated Trigger = "PriorityClassUpdated"
	NominationEnded      Trigger = "NominationEnded"
)

// Detail selects what a message lists for the pods that a reason excludes.
type Detail int

// The details.
const (
	NoDetail Detail = iota
	PodNames
	PriorityClassNames
)

// Description is one row of the table.
type Description struct {
	Reason Reason
	// Message follows "N node(s)". It is empty for a reason that is not about nodes.
	Message string
	// ExcludesVictims marks the reason of a victim rule.
	ExcludesVictims bool
	Detail          Detail
	// Trigger requeues the pods that were rejected for the reason. It may be empty.
	Trigger Trigger
	// Remedy is advice for the operator. retryAt is when time alone may allow a plan, or zero.
	Remedy func(args *config.ReschedulerArgs, retryAt time.Time) string
}

const relaxConstraint = "Relax the constraint of the pod that the message names, or add a node that meets it."

// table lists the reasons of victim rules in the order in which a node is
// attributed to them: the one most likely to end first.
var table = []Description{{
	Reason:  Unresolvable,
	Message: "where preemption is not helpful for scheduling",
	Remedy:  fixedRemedy("No eviction changes a node's size, taints, labels or volumes: change the pod, or add a node that suits it."),
}, {
	Reason:  InsufficientVictims,
	Message: "where evicting every pod of lower priority frees too little",
	Remedy:  fixedRemedy("Raise the pod's priority, lower its requests, or add a node."),
}, {
	Reason:  Nominated,
	Message: "whose capacity is reserved for pods nominated there",
	Trigger: NominationEnded,
	Remedy:  fixedRemedy("Wait for those pods to be bound, or give this one a higher priority than theirs."),
}, {
	Reason:  ShortToleration,
	Message: "with a NoExecute taint that the pod does not tolerate for minTolerationSeconds",
	Trigger: NodeUpdated,
	Remedy: func(args *config.ReschedulerArgs, _ time.Time) string {
		return fmt.Sprintf("Tolerate the taint for at least %d seconds, or remove it.", *args.MinTolerationSeconds)
	},
}, {
	Reason:  KubeletAdmission,
	Message: "whose kubelet would reject the pod, because of node pressure or a shutdown",
	Trigger: NodeUpdated,
	Remedy:  fixedRemedy("Check the node's conditions. Under pressure the kubelet still admits system-critical pods."),
}, {
	Reason:          PDB,
	Message:         "where a PodDisruptionBudget allows too few evictions",
	ExcludesVictims: true,
	Remedy: func(args *config.ReschedulerArgs, _ time.Time) string {
		return fmt.Sprintf("Add healthy replicas or loosen the PodDisruptionBudget. From priority %d a pod may override it.", *args.BudgetOverridePriority)
	},
}, {
	Reason:          Protected,
	Message:         "where the pods to evict are protected by their PriorityClass",
	ExcludesVictims: true,
	Detail:          PriorityClassNames,
	Trigger:         PriorityClassUpdated,
	Remedy: func(_ *config.ReschedulerArgs, retryAt time.Time) string {
		const remedy = "Raise the pod's priority to the class's minimum-preemptable-priority"
		if retryAt.IsZero() {
			return remedy + "."
		}
		return remedy + ", or wait until " + retryAt.UTC().Format(time.RFC3339) + "."
	},
}, {
	Reason:          Stuck,
	Message:         "where a terminating pod is stuck past its deletion time",
	ExcludesVictims: true,
	Detail:          PodNames,
	Remedy:          fixedRemedy("Check the kubelet and the container runtime of the stuck pod's node."),
}, {
	Reason:          EvictionDenied,
	Message:         "where the API server keeps refusing an eviction",
	ExcludesVictims: true,
	Detail:          PodNames,
	Remedy:          fixedRemedy("Find the admission webhook or policy that denies the eviction."),
}, {
	Reason:          Unreachable,
	Message:         "where the pods to evict cannot stop, because their node is unreachable",
	ExcludesVictims: true,
	Trigger:         NodeUpdated,
	Remedy:          fixedRemedy("Bring the node back, or delete it."),
}, {
	Reason:          Mirror,
	Message:         "where a static pod holds the capacity",
	ExcludesVictims: true,
	Remedy:          fixedRemedy("Remove the static pod's manifest from the node, or lower the pod's requests."),
}, {
	Reason:  Filter,
	Message: "that a filter refuses even with the victims gone",
	Remedy:  fixedRemedy(relaxConstraint),
}, {
	Reason:  Extender,
	Message: "that an extender refuses",
	Remedy:  fixedRemedy(relaxConstraint),
},
	{Reason: Ineligible}, {Reason: Starting}, {Reason: Delay}, {Reason: Paused}, {Reason: Backoff}, {Reason: RateLimit},
}

func fixedRemedy(text string) func(*config.ReschedulerArgs, time.Time) string {
	return func(*config.ReschedulerArgs, time.Time) string { return text }
}

// Table returns all rows. The caller must not modify them.
func Table() []Description {
	return table
}

// Describe returns the reason's row, or the zero value for None.
func (r Reason) Describe() Description {
	for i := range table {
		if table[i].Reason == r {
			return table[i]
		}
	}
	return Description{}
}
