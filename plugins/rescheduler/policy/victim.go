package policy

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	kubelettypes "k8s.io/kubernetes/pkg/kubelet/types"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

// victimRule excludes pods of lower priority than the preemptor as victims.
// retryAt is when time alone ends the exclusion, or zero.
type victimRule struct {
	reason reason.Reason
	check  func(*VictimChecker, *Candidate) (excluded bool, retryAt time.Time)
}

// victimRules apply in order, to pods and pod groups alike. PDBs are not among
// them, because they limit sets of victims: package pdb counts those.
var victimRules = []victimRule{
	{reason.Stuck, func(v *VictimChecker, c *Candidate) (bool, time.Time) {
		return v.IsStuck(c), time.Time{}
	}},
	{reason.Unreachable, func(_ *VictimChecker, c *Candidate) (bool, time.Time) {
		return c.onUnreachableNode, time.Time{}
	}},
	{reason.Mirror, func(_ *VictimChecker, c *Candidate) (bool, time.Time) {
		return c.mirror, time.Time{}
	}},
	{reason.EvictionDenied, func(v *VictimChecker, c *Candidate) (bool, time.Time) {
		return len(v.denied) > 0 && v.denied.Has(c.Pod.UID), time.Time{}
	}},
	{reason.Protected, func(v *VictimChecker, c *Candidate) (bool, time.Time) {
		if len(v.tolerations) == 0 {
			return false, time.Time{}
		}
		if toleration, ok := v.tolerations[c.Pod.Spec.PriorityClassName]; ok {
			return toleration.protects(c.Pod, v.now)
		}
		return false, time.Time{}
	}},
}

// Candidate is a potential victim. It may be cached until its pod or node changes.
type Candidate struct {
	Pod *v1.Pod

	terminating       bool
	mirror            bool
	onUnreachableNode bool
}

// NewCandidate reads what the victim rules need of pod, whose node has the Ready status nodeReady.
func NewCandidate(pod *v1.Pod, nodeReady v1.ConditionStatus) Candidate {
	return Candidate{
		Pod:               pod,
		terminating:       pod.DeletionTimestamp != nil,
		mirror:            kubelettypes.IsMirrorPod(pod),
		onUnreachableNode: nodeReady == v1.ConditionUnknown,
	}
}

// VictimChecker applies the victim rules for one preemptor at one time.
type VictimChecker struct {
	args        *config.ReschedulerArgs
	now         time.Time
	denied      sets.Set[types.UID]
	tolerations map[string]tolerationPolicy
}

// NewVictimChecker returns the checker for a preemptor of the given priority.
// denied holds the pods whose eviction keeps failing.
func NewVictimChecker(priority int32, args *config.ReschedulerArgs, policies *TolerationPolicies, denied sets.Set[types.UID], now time.Time) VictimChecker {
	return VictimChecker{args: args, now: now, denied: denied, tolerations: policies.listEffective(priority)}
}

// Check returns the reason of the first rule that excludes c, or reason.None.
func (v *VictimChecker) Check(c *Candidate) (_ reason.Reason, retryAt time.Time) {
	for i := range victimRules {
		if excluded, retryAt := victimRules[i].check(v, c); excluded {
			return victimRules[i].reason, retryAt
		}
	}
	return reason.None, time.Time{}
}

// IsStuck reports whether c is terminating and cannot be expected to stop.
func (v *VictimChecker) IsStuck(c *Candidate) bool {
	return c.terminating && (c.onUnreachableNode || IsStuck(c.Pod, v.args, v.now))
}
