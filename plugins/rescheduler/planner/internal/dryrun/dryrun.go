// Package dryrun runs a profile's filters on a copy of the cycle's state from which pods are removed.
package dryrun

import (
	"cmp"
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// Runner starts the dry runs of one decision. Any error fails the whole decision, so
// it keeps the first one, like a bufio.Scanner. No result is valid unless Err is nil.
type Runner struct {
	Profile upstream.Profile
	Filters *upstream.FilterIsolator
	// Pod is the preemptor, and State is its cycle's state, which is never modified.
	Pod   *v1.Pod
	State fwk.CycleState
	// AdaptState returns the view of state in which pod's AddPod and RemovePod hooks run for other.
	AdaptState func(state fwk.CycleState, pod, other *v1.Pod) fwk.CycleState
	// NominationAwarePlugin, if set, is a filter whose part of State includes all nominated pods.
	NominationAwarePlugin string
	// RemainingRuns is decremented for each copy of State and each RunFilters. It may become negative.
	RemainingRuns int

	err error
}

// RecordError fails the decision, unless err is nil.
func (r *Runner) RecordError(err error) { r.err = cmp.Or(r.err, err) }

// Err returns the first recorded error.
func (r *Runner) Err() error { return r.err }

// DryRun is the state for scheduling Pod on a cluster from which pods are removed.
type DryRun struct {
	Pod    *v1.Pod
	State  fwk.CycleState
	runner *Runner
	// info is a copy of node's. Both are nil if only State is modified.
	node *nodeindex.Node
	info fwk.NodeInfo
}

// Start returns the preemptor's dry run on n, with the given pods removed.
func (r *Runner) Start(ctx context.Context, n *nodeindex.Node, removed ...[]*nodeindex.Pod) *DryRun {
	r.RemainingRuns--
	d := &DryRun{Pod: r.Pod, State: r.State.Clone(), runner: r, node: n, info: n.Info.Snapshot()}
	d.Remove(ctx, removed...)
	return d
}

// StartWithState returns a dry run without a node, which modifies state in place.
func (r *Runner) StartWithState(pod *v1.Pod, state fwk.CycleState) *DryRun {
	return &DryRun{Pod: pod, State: state, runner: r}
}

// Remove removes pods of any node.
func (d *DryRun) Remove(ctx context.Context, groups ...[]*nodeindex.Pod) {
	for _, group := range groups {
		for _, p := range group {
			var err error
			info := p.Node.Info
			if p.Node == d.node {
				info = d.info
				err = info.RemovePod(klog.FromContext(ctx), p.Object)
			}
			if err == nil {
				err = d.runner.Profile.RunPreFilterExtensionRemovePod(ctx, d.runner.AdaptState(d.State, d.Pod, p.Object), d.Pod, p.Info, info).AsError()
			}
			if err != nil {
				d.runner.RecordError(fmt.Errorf("removing pod UID %s from node %s in the dry run: %w", p.Object.UID, p.Node.Name, err))
			}
		}
	}
}

// Restore undoes Remove. PodTopologySpread can then overestimate its smallest
// domain, so a dry run that restored pods must not verify a plan.
func (d *DryRun) Restore(ctx context.Context, pods []*nodeindex.Pod) {
	for _, p := range pods {
		info := p.Node.Info
		if p.Node == d.node {
			info = d.info
			info.AddPodInfo(p.Info)
		}
		d.AddToState(ctx, p.Info, info)
	}
}

// AddToState runs the AddPod hooks for a pod on node.
func (d *DryRun) AddToState(ctx context.Context, pod fwk.PodInfo, node fwk.NodeInfo) {
	r := d.runner
	r.RecordError(r.Profile.RunPreFilterExtensionAddPod(ctx, r.AdaptState(d.State, d.Pod, pod.GetPod()), d.Pod, pod, node).AsError())
}

// RunFilters runs all filters on the dry run's node.
func (d *DryRun) RunFilters(ctx context.Context) *fwk.Status {
	return d.run(ctx, d.State)
}

// RunFilter runs one filter on the dry run's node.
func (d *DryRun) RunFilter(ctx context.Context, plugin string) *fwk.Status {
	return d.run(ctx, d.runner.Filters.Isolate(d.State, plugin))
}

func (d *DryRun) run(ctx context.Context, state fwk.CycleState) *fwk.Status {
	r, plugin := d.runner, d.runner.NominationAwarePlugin
	r.RemainingRuns--
	if plugin == "" || state.GetSkipFilterPlugins().Has(plugin) {
		return r.CheckStatus(r.Profile.RunFilterPluginsWithNominatedPods(ctx, state, d.Pod, d.info))
	}
	// The framework would count the node's own nominated pods a second time.
	status := r.Profile.RunFilterPluginsWithNominatedPods(ctx, upstream.SkipFilter(state, plugin), d.Pod, d.info)
	if status.IsSuccess() {
		status = r.Profile.RunFilterPlugins(ctx, r.Filters.Isolate(state, plugin), d.Pod, d.info)
	}
	return r.CheckStatus(status)
}

// CheckStatus returns a filter's status, and records it as an error unless it is a success or a rejection.
func (r *Runner) CheckStatus(status *fwk.Status) *fwk.Status {
	if !status.IsRejected() {
		r.RecordError(status.AsError())
	}
	return status
}
