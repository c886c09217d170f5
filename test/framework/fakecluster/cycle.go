package fakecluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Cycle is a scheduling cycle up to PostFilter.
type Cycle struct {
	// Node is where the pod fits, or "".
	Node     string
	State    fwk.CycleState
	Statuses fwk.NodeToStatusReader
}

// Schedule runs the filters, and the scores if the pod fits.
func (c *Cluster) Schedule(ctx context.Context, pod *v1.Pod) (Cycle, error) {
	info, err := framework.NewPodInfo(pod)
	if err != nil {
		return Cycle{}, err
	}
	state := framework.NewCycleState()
	result, err := c.Scheduler.SchedulePod(ctx, c.Profile, state, &framework.QueuedPodInfo{PodInfo: info})
	if fitErr, ok := errors.AsType[*framework.FitError](err); ok {
		return Cycle{State: state, Statuses: fitErr.Diagnosis.NodeToStatus}, nil
	}
	return Cycle{Node: result.SuggestedHost}, err
}

// ListFeasibleNodes lists the nodes on which pod fits without the removed pods and with the
// added ones, by a PreFilter and Filter computed from scratch. If filters are named, only they run.
func (c *Cluster) ListFeasibleNodes(ctx context.Context, pod *v1.Pod, removed, added []*v1.Pod, filters ...string) (nodes []string, err error) {
	logger, schedulerCache := klog.FromContext(ctx), c.Scheduler.Cache
	for _, p := range removed {
		if err := schedulerCache.RemovePod(logger, p); err != nil {
			return nil, fmt.Errorf("removing %s: %w", p.Name, err)
		}
	}
	for _, p := range added {
		if err := schedulerCache.AddPod(logger, p); err != nil {
			return nil, fmt.Errorf("adding %s: %w", p.Name, err)
		}
	}
	defer func() {
		for _, p := range added {
			err = errors.Join(err, schedulerCache.RemovePod(logger, p))
		}
		for _, p := range removed {
			err = errors.Join(err, schedulerCache.AddPod(logger, p))
		}
		err = errors.Join(err, schedulerCache.UpdateSnapshot(logger, c.Snapshot))
	}()
	if err := schedulerCache.UpdateSnapshot(logger, c.Snapshot); err != nil {
		return nil, err
	}
	state := framework.NewCycleState()
	allowed, status, _ := c.Profile.RunPreFilterPlugins(ctx, state, pod)
	if !status.IsSuccess() {
		return nil, status.AsError()
	}
	for _, filter := range c.Profile.ListPlugins().Filter.Enabled {
		if len(filters) > 0 && !slices.Contains(filters, filter.Name) {
			state.GetSkipFilterPlugins().Insert(filter.Name)
		}
	}
	infos, err := c.Snapshot.NodeInfos().List()
	for _, info := range infos {
		name := info.Node().Name
		if (allowed.AllNodes() || allowed.NodeNames.Has(name)) && c.Profile.RunFilterPluginsWithNominatedPods(ctx, state, pod, info).IsSuccess() {
			nodes = append(nodes, name)
		}
	}
	return nodes, err
}
