package nomination

import (
	"context"
	"sync"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// MessageAntiAffinity is why the Filter rejects a node for anti-affinity, in either direction.
const MessageAntiAffinity = "node(s) conflicted by anti-affinity with a nominated pod of equal or higher priority"

// antiAffinityChecker runs a private InterPodAffinity on a cluster of only the nominated pods.
type antiAffinityChecker struct {
	store     *Store
	profile   upstream.Profile
	isEnabled func() bool
	plugin    *interpodaffinity.InterPodAffinity
	snapshot  *nominatedPodsSnapshot
}

// nominatedPodsSnapshot has only the methods that InterPodAffinity's PreFilter calls.
type nominatedPodsSnapshot struct {
	fwk.SharedLister
	fwk.NodeInfoLister
	nodes []fwk.NodeInfo
}

func (s *nominatedPodsSnapshot) NodeInfos() fwk.NodeInfoLister { return s }

func (s *nominatedPodsSnapshot) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return s.nodes, nil
}

func newAntiAffinityChecker(ctx context.Context, store *Store, profile upstream.Profile) (*antiAffinityChecker, error) {
	snapshot := &nominatedPodsSnapshot{}
	// The hostname fast path stays off, since it reads the pods of the real node.
	plugin, err := interpodaffinity.New(ctx, &schedulerconfig.InterPodAffinityArgs{}, snapshotOverride{profile, snapshot}, feature.Features{})
	if err != nil {
		return nil, err
	}
	return &antiAffinityChecker{
		store: store, profile: profile, snapshot: snapshot, plugin: plugin.(*interpodaffinity.InterPodAffinity),
		isEnabled: sync.OnceValue(func() bool { return upstream.HasFilter(profile, interpodaffinity.Name) }),
	}, nil
}

func (c *antiAffinityChecker) prepare(ctx context.Context, pod *v1.Pod) (nodeCheck, error) {
	hasTerms := len(fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity)) > 0
	var nodes []fwk.NodeInfo
	for _, n := range c.store.listPreceding(pod, func(n nomination) bool { return hasTerms || len(n.info.GetRequiredAntiAffinityTerms()) > 0 }) {
		if node, err := c.profile.SnapshotSharedLister().NodeInfos().Get(n.node); err == nil {
			nodes = append(nodes, podsOverride{node, []fwk.PodInfo{n.info}})
		}
	}
	if len(nodes) == 0 || !c.isEnabled() {
		return nil, nil
	}
	// Required affinity would fail among the nominated pods alone.
	withoutAffinity := &v1.Pod{ObjectMeta: pod.ObjectMeta}
	if hasTerms {
		withoutAffinity.Spec.Affinity = &v1.Affinity{PodAntiAffinity: pod.Spec.Affinity.PodAntiAffinity}
	}
	state := framework.NewCycleState()
	c.snapshot.nodes = nodes
	_, status := c.plugin.PreFilter(ctx, state, withoutAffinity, nodes)
	c.snapshot.nodes = nil
	if !status.IsSuccess() {
		return nil, status.AsError()
	}
	return func(ctx context.Context, _ fwk.CycleState, node fwk.NodeInfo) *fwk.Status {
		return toRejection(c.plugin.Filter(ctx, state, withoutAffinity, node), MessageAntiAffinity)
	}, nil
}
