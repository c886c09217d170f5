package report

import "time"

// Outcome is what the scheduler does next with a pod.
type Outcome string

// The outcomes.
const (
	// Bound pods have a node already.
	Bound Outcome = "Bound"
	// Gated pods are kept out of the scheduling queue.
	Gated Outcome = "Gated"
	// Fits means that a node has enough free capacity.
	Fits Outcome = "Fits"
	// Waits means that terminating pods will free enough capacity.
	Waits Outcome = "Waits"
	// Preempts means that the plan's victims are evicted.
	Preempts Outcome = "Preempts"
	// Paused pods have a plan, which waits for PausedUntil or, if that is unset, for a running round of their controller.
	Paused Outcome = "Paused"
	// Blocked pods stay pending.
	Blocked Outcome = "Blocked"
)

// Explanation is the result of the explain command.
type Explanation struct {
	Pod     Pod     `json:"pod"`
	Outcome Outcome `json:"outcome"`
	// Node is where the pod runs or would run.
	Node string `json:"node,omitempty"`
	// FitError is why the pod fits no node without preemption.
	FitError string `json:"unfit,omitempty"`
	// Rejection is why there is no plan.
	Rejection    string        `json:"refusal,omitempty"`
	Plan         *Plan         `json:"plan,omitempty"`
	Alternatives []Plan        `json:"runnersUp,omitempty"`
	Usage        []Usage       `json:"usage,omitempty"`
	Reasons      []ReasonCount `json:"obstacles,omitempty"`
	// PDBs are those that block a plan.
	PDBs              []PDB                    `json:"budgets,omitempty"`
	DefaultPreemption *DefaultPreemptionResult `json:"stock,omitempty"`

	// PausedUntil ends the pause after too many wasted rounds of eviction.
	PausedUntil  time.Time `json:"pausedUntil,omitzero"`
	WastedRounds int       `json:"wastedRounds,omitempty"`
	// DelayedUntil ends the preemptionDelay.
	DelayedUntil time.Time `json:"delayedUntil,omitzero"`
	// Stuck are terminating pods whose capacity no longer counts as being freed.
	Stuck []Pod  `json:"stuck,omitempty"`
	Holds []Hold `json:"holds,omitempty"`

	// Time is the time of the snapshot.
	Time  time.Time `json:"-"`
	Notes []string  `json:"notes,omitempty"`
}

// Plan is a node, and the pods that must be removed for the pod to run there.
type Plan struct {
	Node    string `json:"node"`
	Victims []Pod  `json:"victims"`
	// Terminating pods need no eviction, and the plan depends on their capacity.
	Terminating   []Pod `json:"leaving,omitempty"`
	PDBViolations int   `json:"budgetViolations"`
	// DisruptedPods counts every member of a broken gang.
	DisruptedPods  int  `json:"podsLost"`
	DisruptionCost Cost `json:"disruptionCost"`
	// Spared are the pods of lower priority that stay on the node.
	Spared []Pod `json:"spared,omitempty"`
	// Optimal is set if no plan has a lower cost.
	Optimal         bool   `json:"proven"`
	SelectionReason string `json:"why,omitempty"`
	// DecidingCriterion is the first criterion by which an alternative is worse.
	DecidingCriterion string `json:"lostOn,omitempty"`
}

// DefaultPreemptionResult is DefaultPreemption's decision for the same pod.
type DefaultPreemptionResult struct {
	Plan      *Plan  `json:"plan,omitempty"`
	Rejection string `json:"refusal,omitempty"`
}

// ReasonCount is one reason why nodes have no plan, and the number of those nodes.
type ReasonCount struct {
	Reason    string `json:"cause"`
	NodeCount int    `json:"nodes"`
	Message   string `json:"message"`
	Remedy    string `json:"remedy"`
}

// PDB is the status of a PodDisruptionBudget.
type PDB struct {
	Namespace          string `json:"namespace"`
	Name               string `json:"name"`
	DisruptionsAllowed int32  `json:"disruptionsAllowed"`
	CurrentHealthy     int32  `json:"currentHealthy"`
	DesiredHealthy     int32  `json:"desiredHealthy"`
}

// Hold is capacity on a node that is reserved against another scheduler.
type Hold struct {
	Node string `json:"node"`
	// Pod is NAMESPACE/NAME of the preemptor, or empty if that is gone.
	Pod     string    `json:"pod,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}
