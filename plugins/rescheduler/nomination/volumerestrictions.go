package nomination

import (
	"context"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumerestrictions"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// MessageClaim is why the Filter rejects every node for a ReadWriteOncePod claim.
const MessageClaim = "node(s) unavailable because a nominated pod of equal or higher priority needs the same ReadWriteOncePod claim"

// claimChecker runs a private VolumeRestrictions on a cluster of only the nominated pods.
type claimChecker struct {
	store     *Store
	isEnabled func() bool
	plugin    *volumerestrictions.VolumeRestrictions
	snapshot  *nominatedClaimsSnapshot
}

// nominatedClaimsSnapshot has only the methods that VolumeRestrictions' PreFilter calls.
type nominatedClaimsSnapshot struct {
	fwk.SharedLister
	claimKeys sets.Set[string]
}

func (s *nominatedClaimsSnapshot) StorageInfos() fwk.StorageInfoLister { return s }

func (s *nominatedClaimsSnapshot) IsPVCUsedByPods(key string) bool { return s.claimKeys.Has(key) }

func newClaimChecker(ctx context.Context, store *Store, profile upstream.Profile) (*claimChecker, error) {
	snapshot := &nominatedClaimsSnapshot{}
	plugin, err := volumerestrictions.New(ctx, nil, snapshotOverride{profile, snapshot}, feature.Features{})
	if err != nil {
		return nil, err
	}
	return &claimChecker{
		store: store, snapshot: snapshot, plugin: plugin.(*volumerestrictions.VolumeRestrictions),
		isEnabled: sync.OnceValue(func() bool { return upstream.HasFilter(profile, volumerestrictions.Name) }),
	}, nil
}

func (c *claimChecker) prepare(ctx context.Context, pod *v1.Pod) (nodeCheck, error) {
	if !slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim != nil }) || !c.isEnabled() {
		return nil, nil
	}
	c.snapshot.claimKeys = sets.New[string]()
	for _, n := range c.store.listPreceding(pod, func(n nomination) bool { return n.info.GetPod().Namespace == pod.Namespace }) {
		for key := range framework.PodPVCKeys(n.info.GetPod()) {
			c.snapshot.claimKeys.Insert(key)
		}
	}
	state := framework.NewCycleState()
	// The profile's own instance reports a missing claim.
	if _, status := c.plugin.PreFilter(ctx, state, pod, nil); !status.IsSuccess() {
		return nil, nil
	}
	// On an empty node only the claims can conflict.
	status := c.plugin.Filter(ctx, state, pod, framework.NewNodeInfo())
	if !status.IsRejected() {
		return nil, status.AsError()
	}
	return func(context.Context, fwk.CycleState, fwk.NodeInfo) *fwk.Status {
		return toRejection(status, MessageClaim)
	}, nil
}
