package nomination

import (
	"context"
	"errors"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

const stateKey fwk.StateKey = "PreFilter" + config.PluginName

// nodeCheck returns why a pod on node would displace a nominated pod, or nil.
type nodeCheck func(ctx context.Context, state fwk.CycleState, node fwk.NodeInfo) *fwk.Status

// Filter keeps a pod off the nodes where it would stop a nominated pod from running.
// Upstream's plugins make every decision: they are only shown the nominated pods.
type Filter struct {
	antiAffinity *antiAffinityChecker
	claims       *claimChecker
	spread       *TopologySpread
	store        *Store
	profile      upstream.Profile
}

// NewFilter returns the Filter of the profile behind handle.
func NewFilter(ctx context.Context, store *Store, handle fwk.Handle) (*Filter, error) {
	profile, err := upstream.AsProfile(handle)
	if err != nil {
		return nil, err
	}
	antiAffinity, antiAffinityErr := newAntiAffinityChecker(ctx, store, profile)
	claims, claimsErr := newClaimChecker(ctx, store, profile)
	return &Filter{antiAffinity: antiAffinity, claims: claims, spread: NewTopologySpread(store, profile), store: store, profile: profile},
		errors.Join(antiAffinityErr, claimsErr)
}

// filterState is shared by all clones of a cycle's state: no eviction changes it.
type filterState struct {
	checks       []nodeCheck
	hasForeign   bool
	rejectedNode atomic.Bool
}

func (s *filterState) Clone() fwk.StateData { return s }

// Prepare is the PreFilter step. It returns Skip unless pod can affect a nominated pod.
func (f *Filter) Prepare(ctx context.Context, state fwk.CycleState, pod *v1.Pod) *fwk.Status {
	if pod.Spec.NodeName != "" || f.store.Len() == 0 {
		return fwk.NewStatus(fwk.Skip)
	}
	var checks []nodeCheck
	for _, prepare := range [...]func(context.Context, *v1.Pod) (nodeCheck, error){f.antiAffinity.prepare, f.claims.prepare, f.spread.prepare} {
		check, err := prepare(ctx, pod)
		if err != nil {
			return fwk.AsStatus(err)
		}
		if check != nil {
			checks = append(checks, check)
		}
	}
	foreign := f.prepareForeign(state, pod)
	if foreign != nil {
		checks = append(checks, foreign)
	}
	if len(checks) == 0 {
		return fwk.NewStatus(fwk.Skip)
	}
	state.Write(stateKey, &filterState{checks: checks, hasForeign: foreign != nil})
	return nil
}

// CheckNode is the Filter step, for the pod that Prepare was called with on state.
func CheckNode(ctx context.Context, state fwk.CycleState, node fwk.NodeInfo) *fwk.Status {
	s := readState(state)
	if s == nil {
		return nil
	}
	for _, check := range s.checks {
		if status := check(ctx, state, node); status != nil {
			s.rejectedNode.Store(true)
			return status
		}
	}
	return nil
}

// DependsOnNomination reports whether a nomination may have decided this cycle in a way that the queue does not
// know of: the Filter has rejected a node, also in a dry run, or the planner has counted another scheduler's pod.
func DependsOnNomination(state fwk.CycleState) bool {
	s := readState(state)
	return s != nil && (s.hasForeign || s.rejectedNode.Load())
}

// readState returns nil if Prepare returned Skip or was not called.
func readState(state fwk.CycleState) *filterState {
	data, _ := state.Read(stateKey)
	s, _ := data.(*filterState)
	return s
}

// toRejection replaces an upstream plugin's rejection with message. It is
// unresolvable, because no eviction removes a nomination.
func toRejection(status *fwk.Status, message string) *fwk.Status {
	if status.IsRejected() {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, message)
	}
	return status
}

// snapshotOverride gives a private instance of an upstream plugin another snapshot.
type snapshotOverride struct {
	fwk.Handle
	lister fwk.SharedLister
}

func (h snapshotOverride) SnapshotSharedLister() fwk.SharedLister { return h.lister }

// podsOverride is a node with other pods, for the PreFilter of an upstream plugin.
type podsOverride struct {
	fwk.NodeInfo
	pods []fwk.PodInfo
}

func (n podsOverride) GetPods() []fwk.PodInfo { return n.pods }

func (n podsOverride) GetPodsWithRequiredAntiAffinity() []fwk.PodInfo { return n.pods }
