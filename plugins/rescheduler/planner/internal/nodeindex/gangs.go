package nodeindex

import (
	"context"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/workload"
)

// Gang is the cached cost of breaking a group. Evicting more than SpareCount
// members disrupts all of them, but evicts no other.
type Gang struct {
	SpareCount int
	members    []policy.PodCost
	version    int64
	// assumedEpoch is the last decision with an assumed victim in the group. loadedEpoch is that one if members omits them.
	assumedEpoch, loadedEpoch uint64
	// checkedEpoch keeps updates of members from reloading the gang within one decision.
	checkedEpoch uint64

	// bound is a lower bound from boundTime on, and cost is exact at costTime.
	bound, boundTime, cost, costTime int64
}

// Size counts the gang's live members.
func (g *Gang) Size() int { return len(g.members) }

func getGang(group *workload.Group) *Gang {
	if group.Memo == nil {
		group.Memo = &Gang{version: -1}
	}
	return group.Memo.(*Gang)
}

// loadGang returns nil for a group whose members cost singly. group may be nil.
func (v *View) loadGang(group *workload.Group) *Gang {
	if group == nil {
		return nil
	}
	g, epoch := getGang(group), uint64(0)
	if g.assumedEpoch == v.Epoch {
		epoch = v.Epoch
	}
	if version := group.Version(); g.version != version && g.checkedEpoch != v.Epoch || g.loadedEpoch != epoch {
		live, spareCount := group.ListAtRisk(v.index.assumedUIDs.Has)
		*g = Gang{SpareCount: spareCount, members: g.members[:0], version: version, assumedEpoch: g.assumedEpoch, loadedEpoch: epoch}
		for _, pod := range live {
			g.members = append(g.members, v.index.model.Price(pod, upstream.ComputeResource(pod)))
		}
		g.updateBound(v.now)
	}
	g.checkedEpoch = v.Epoch
	if len(g.members) < 2 {
		return nil
	}
	return g
}

func (g *Gang) updateBound(now int64) {
	g.bound, g.boundTime = 0, now
	for i := range g.members {
		g.bound += g.members[i].Bound(now)
	}
}

// FindGang returns the first gang to break when pods such as p are evicted, or nil. A native pod
// group is none: in the disruption mode All it is evicted whole, and otherwise it does not break.
func (v *View) FindGang(p *Pod) (g *Gang) {
	keys := &v.LoadAttributes(p).groupKeys
	if p.IsTerminating() {
		return nil
	}
	if !keys.Named.IsNative() {
		g = v.loadGang(v.index.workloads.FindGroup(keys.Named))
	}
	if job := v.loadGang(v.index.workloads.FindGroup(keys.Job)); job != nil && (g == nil || job.SpareCount < g.SpareCount) {
		return job
	}
	return g
}

// GetGangCost returns the cost of breaking g.
func (v *View) GetGangCost(g *Gang) int64 {
	if g.costTime != v.now {
		g.cost, g.costTime = 0, v.now
		for i := range g.members {
			g.cost += g.members[i].Evaluate(v.now)
		}
	}
	return g.cost
}

// ListEvictedTogether returns the pods that must be evicted with p, including p.
func (v *View) ListEvictedTogether(ctx context.Context, p *Pod) ([]*Pod, error) {
	key := v.LoadAttributes(p).groupKeys.Named
	if !key.IsNative() || v.groups.GetGroupName(p.Object) == "" || p.IsTerminating() {
		return p.AsSlice(), nil
	}
	members, cached := v.index.groupMembers[key]
	if !cached {
		infos, err := v.groups.ListEvictedTogether(ctx, p.Info)
		if err != nil {
			return nil, err
		}
		members = make([]*Pod, 0, len(infos))
		for _, info := range infos {
			if member := v.FindPod(info.GetPod()); member != nil {
				members = append(members, member)
			}
		}
		v.index.groupMembers[key] = members
	}
	if len(members) <= 1 {
		return p.AsSlice(), nil
	}
	return members, nil
}

// CountReadyReplicas returns p's controller's Ready pods that are not assumed victims, or 0 if p is not one of them.
func (v *View) CountReadyReplicas(p *Pod) int {
	controller := v.LoadAttributes(p).ReadyController
	if controller == "" {
		return 0
	}
	return max(1, v.index.workloads.CountReady(controller)-v.index.assumedReadyCounts[controller])
}
