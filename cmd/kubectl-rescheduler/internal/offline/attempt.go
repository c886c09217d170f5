package offline

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/parallelize"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// Options configures preemption for an unschedulable pod.
type Options struct {
	// DefaultPreemption runs upstream's plugin instead of Rescheduler.
	DefaultPreemption bool
	Alternatives      int
	ListAllSpared     bool
}

// Attempt is the result of one scheduling cycle. Nothing has been changed.
type Attempt struct {
	Pod *v1.Pod
	// GateMessage is why a PreEnqueue plugin rejects the pod, or "".
	GateMessage string
	// Node is where the pod fits without preemption. If it is empty, FitError is set.
	Node     string
	FitError string
	// DefaultPreemption is set if upstream's plugin made the decision.
	DefaultPreemption bool
	// Rejection is why there is no Plan, in the words of the pod's event.
	Rejection string
	planner.Decision
	// Pause and DelayEnd postpone Rescheduler's plan. Each is unset if it does not apply.
	Pause    *history.Pause
	DelayEnd time.Time

	cycleState fwk.CycleState
}

// SchedulePod runs the pod's profile and, if the pod fits nowhere, its preemption.
func (o *Scheduler) SchedulePod(ctx context.Context, pod *v1.Pod, options Options) (*Attempt, error) {
	a, statuses, err := o.runFilters(ctx, pod)
	if err == nil && statuses != nil {
		err = o.preempt(ctx, a, statuses, options)
	}
	if err != nil {
		return nil, fmt.Errorf("scheduling pod %s: %w", klog.KObj(pod), err)
	}
	return a, nil
}

// runFilters returns statuses only for a pod that every node rejects.
func (o *Scheduler) runFilters(ctx context.Context, pod *v1.Pod) (*Attempt, fwk.NodeToStatusReader, error) {
	p, a := o.getProfile(pod), &Attempt{Pod: pod, cycleState: framework.NewCycleState()}
	if pod.Spec.SchedulingGroup != nil {
		o.addNote("Members of a PodGroup are tried one by one, though the scheduler may place them together.")
	}
	if pod.DeletionTimestamp != nil {
		a.GateMessage = "The pod is being deleted."
		return a, nil, nil
	}
	for _, gate := range p.framework.PreEnqueuePlugins() {
		// Gang scheduling's gate opens for a group, never for one pod.
		if gate.Name() == names.GangScheduling {
			continue
		}
		if status := gate.PreEnqueue(ctx, pod); !status.IsSuccess() {
			a.GateMessage = status.Message()
			return a, nil, nil
		}
	}
	if err := o.upstream.Cache.UpdateSnapshot(klog.FromContext(ctx), o.nodeSnapshot); err != nil {
		return nil, nil, err
	}
	info, err := framework.NewPodInfo(pod)
	if err != nil {
		return nil, nil, err
	}
	result, err := o.upstream.SchedulePod(ctx, sequentialFramework{p.framework}, a.cycleState, &framework.QueuedPodInfo{PodInfo: info})
	if fitError, ok := errors.AsType[*framework.FitError](err); ok {
		a.FitError = fitError.Error()
		return a, fitError.Diagnosis.NodeToStatus, nil
	}
	if errors.Is(err, scheduler.ErrNoNodesAvailable) {
		a.FitError, a.Rejection = "0/0 nodes are available.", "the cluster has no nodes."
		return a, nil, nil
	}
	a.Node = result.SuggestedHost
	return a, nil, err
}

// sequentialFramework filters one node after another, or a race would decide which are
// scored and which of equal score wins. The plugins keep all their workers.
type sequentialFramework struct{ framework.Framework }

func (sequentialFramework) Parallelizer() fwk.Parallelizer { return parallelize.NewParallelizer(1) }

func (o *Scheduler) preempt(ctx context.Context, a *Attempt, statuses fwk.NodeToStatusReader, options Options) error {
	p := o.getProfile(a.Pod)
	request := planner.Request{Pod: a.Pod, State: a.cycleState, Statuses: statuses, Alternatives: options.Alternatives, ListAllSpared: options.ListAllSpared}
	switch {
	case p.hasPostFilter(names.DefaultPreemption):
		o.addNote("The profile %q runs DefaultPreemption, which chose these victims.", p.framework.ProfileName())
		return p.runDefaultPreemption(ctx, a, request)
	case !p.hasPostFilter(config.PluginName):
		a.Rejection = fmt.Sprintf("the profile %q has no preemption.", p.framework.ProfileName())
		return nil
	case options.DefaultPreemption:
		return p.runDefaultPreemption(ctx, a, request)
	case p.args.Mode == config.ModeObserve:
		o.addNote("The profile %q is in Observe mode: DefaultPreemption acts, and Rescheduler's plan is only logged.", p.framework.ProfileName())
	}
	return o.planPreemption(ctx, a, request)
}

// planPreemption runs the checks in the live scheduler's order.
func (o *Scheduler) planPreemption(ctx context.Context, a *Attempt, request planner.Request) (err error) {
	p := o.getProfile(a.Pod)
	a.Rejection = policy.CheckEligibility(a.Pod)
	if a.Rejection != "" {
		return nil
	}
	if node := a.Pod.Status.NominatedNodeName; node != "" {
		a.Plan, err = p.planner.ValidateNomination(ctx, request, node)
		if a.Plan != nil || err != nil {
			return err
		}
	}
	if end := policy.ComputeDelayEnd(a.Pod, p.args, o.now); end.After(o.now) {
		a.DelayEnd = end
	}
	a.Pause = o.checkPause(a.Pod)
	request.PreferWaiting = a.Pause != nil
	decision, err := p.planner.Plan(ctx, request)
	if err != nil {
		return err
	}
	a.Decision = *decision
	if a.Plan == nil {
		a.Rejection = decision.Message()
	} else if !a.Plan.EvictsLivePods() {
		a.Pause = nil
	}
	return nil
}

// runDefaultPreemption reports DefaultPreemption's choice.
func (p *profile) runDefaultPreemption(ctx context.Context, a *Attempt, request planner.Request) error {
	selection, err := upstream.SelectVictims(ctx, p.defaultPreemption, request.State, a.Pod, request.Statuses)
	a.DefaultPreemption, a.Rejection = true, selection.Rejection
	if err != nil || selection.Node == "" {
		return err
	}
	var live, terminating []*v1.Pod
	for _, pod := range selection.Victims {
		if pod.DeletionTimestamp == nil {
			live = append(live, pod)
		} else {
			terminating = append(terminating, pod)
		}
	}
	a.Plan = p.planner.DescribePlan(selection.Node, live)
	a.Plan.Terminating = terminating
	return nil
}
