package upstream

import (
	"context"
	"fmt"
	"sync"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	schedulerv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"kube-rescheduler.dev/rescheduler/config"
)

// DefaultPreemption is upstream's plugin.
type DefaultPreemption = defaultpreemption.DefaultPreemption

// NewDefaultPreemption returns DefaultPreemption as the profile would have configured it.
func NewDefaultPreemption(ctx context.Context, handle fwk.Handle, args *config.ReschedulerArgs) (*DefaultPreemption, error) {
	return newDefaultPreemption(ctx, handle, args, GetFeatures())
}

func newDefaultPreemption(ctx context.Context, handle fwk.Handle, args *config.ReschedulerArgs, features feature.Features) (*DefaultPreemption, error) {
	versioned, internal := args.Profile.DefaultPreemptionArgs.DeepCopy(), &schedulerconfig.DefaultPreemptionArgs{}
	schedulerv1.SetDefaults_DefaultPreemptionArgs(versioned)
	if err := schedulerv1.GetPluginArgConversionScheme().Convert(versioned, internal, nil); err != nil {
		return nil, fmt.Errorf("converting DefaultPreemptionArgs: %w", err)
	}
	return defaultpreemption.New(ctx, internal, handle, features)
}

// RunPostFilter runs plugin's PostFilter unchanged, and also returns the victims that it
// chose. beforeSearch is called with the latest version of pod if that is eligible to preempt.
func RunPostFilter(ctx context.Context, plugin *DefaultPreemption, state fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader,
	beforeSearch func(*v1.Pod)) (result *fwk.PostFilterResult, status *fwk.Status, victims []*v1.Pod) {
	recorder := &victimRecorder{Interface: plugin, beforeSearch: beforeSearch}
	plugin.Evaluator.Interface = recorder
	defer func() { plugin.Evaluator.Interface = plugin }()
	result, status = plugin.PostFilter(ctx, state, pod, statuses)
	if status.IsSuccess() {
		recorded, _ := recorder.victimsByNode.Load(result.NominatedNodeName)
		victims, _ = recorded.([]*v1.Pod)
	}
	return result, status, victims
}

// victimRecorder records what DefaultPreemption selects, and changes nothing.
type victimRecorder struct {
	preemption.Interface
	beforeSearch  func(*v1.Pod)
	victimsByNode sync.Map
}

func (r *victimRecorder) PodEligibleToPreemptOthers(ctx context.Context, pod *v1.Pod, nominatedNodeStatus *fwk.Status) (bool, string) {
	eligible, message := r.Interface.PodEligibleToPreemptOthers(ctx, pod, nominatedNodeStatus)
	if eligible {
		r.beforeSearch(pod)
	}
	return eligible, message
}

func (r *victimRecorder) SelectVictimsOnNode(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo,
	candidates []*preemption.DomainVictim, pdbs []*policyv1.PodDisruptionBudget) ([]*v1.Pod, int, *fwk.Status) {
	victims, violations, status := r.Interface.SelectVictimsOnNode(ctx, state, pod, node, candidates, pdbs)
	if status.IsSuccess() {
		r.victimsByNode.Store(node.Node().Name, victims)
	}
	return victims, violations, status
}

// Selection is DefaultPreemption's choice for a pod. If Node is empty, Rejection says why.
type Selection struct {
	Node      string
	Victims   []*v1.Pod
	Rejection string
}

// SelectVictims takes the steps of plugin's PostFilter that call neither the API server nor an extender.
func SelectVictims(ctx context.Context, plugin *DefaultPreemption, state fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader) (Selection, error) {
	if eligible, message := plugin.PodEligibleToPreemptOthers(ctx, pod, statuses.Get(pod.Status.NominatedNodeName)); !eligible {
		return Selection{Rejection: message}, nil
	}
	none, evaluator := Selection{Rejection: "DefaultPreemption finds no victims."}, plugin.Evaluator
	nodes, err := statuses.NodesForStatusCode(evaluator.Handler.SnapshotSharedLister().NodeInfos(), fwk.Unschedulable)
	if err != nil || len(nodes) == 0 {
		return none, err
	}
	pdbs, err := evaluator.PdbLister.List(labels.Everything())
	if err != nil {
		return none, err
	}
	offset, candidateCount := plugin.GetOffsetAndNumCandidates(int32(len(nodes)))
	candidates, _, err := evaluator.DryRunPreemption(ctx, state, pod, nodes, pdbs, offset, candidateCount)
	if len(candidates) == 0 {
		return none, err
	}
	best := evaluator.SelectCandidate(ctx, candidates)
	return Selection{Node: best.Name(), Victims: best.Victims().Pods}, nil
}
