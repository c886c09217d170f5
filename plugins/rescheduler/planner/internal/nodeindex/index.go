// Package nodeindex caches summaries of the scheduler's snapshot between
// decisions. Like the snapshot, it belongs to the scheduling goroutine.
package nodeindex

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/pdb"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/workload"
)

// Index is the cache. It is read through a View, which updates what it reads.
type Index struct {
	pdbs      *pdb.Tracker
	workloads *workload.Store
	model     *policy.CostModel
	table     Table
	nodes     map[string]*Node
	epoch     uint64

	// These belong to the current View.
	assumedUIDs        sets.Set[types.UID]
	assumedReadyCounts map[types.UID]int // by controller
	groupMembers       map[workload.GroupKey][]*Pod
}

// New returns an empty Index. It must be the only user of workloads' memos.
func New(pdbs *pdb.Tracker, workloads *workload.Store, model *policy.CostModel) *Index {
	return &Index{
		pdbs: pdbs, workloads: workloads, model: model, nodes: map[string]*Node{},
		assumedUIDs: sets.New[types.UID](), assumedReadyCounts: map[types.UID]int{}, groupMembers: map[workload.GroupKey][]*Pod{},
	}
}

// View is the Index for the duration of one decision.
type View struct {
	Snapshot fwk.NodeInfoLister
	Infos    []fwk.NodeInfo
	// Epoch identifies the decision. A mark with another epoch is stale, so none needs clearing.
	Epoch uint64

	index         *Index
	groups        *upstream.GroupReader
	pdbGeneration int64
	table         *Table // nil until all summaries are up to date
	assumed       []*Pod
	now           int64
}

// NewView invalidates all earlier views.
func (x *Index) NewView(snapshot fwk.NodeInfoLister, groups *upstream.GroupReader, now time.Time) (View, error) {
	infos, err := snapshot.List()
	if err != nil {
		return View{}, fmt.Errorf("listing the nodes of the snapshot: %w", err)
	}
	x.epoch++
	clear(x.assumedUIDs)
	clear(x.assumedReadyCounts)
	clear(x.groupMembers)
	v := View{Snapshot: snapshot, Infos: infos, Epoch: x.epoch, index: x, groups: groups, now: now.Unix(), pdbGeneration: x.pdbs.SelectorGeneration()}
	v.pruneNodes()
	return v, nil
}

// pruneNodes drops the summaries of deleted nodes.
func (v *View) pruneNodes() {
	x := v.index
	if len(x.nodes) <= len(v.Infos) {
		return
	}
	for name := range x.nodes {
		if _, err := v.Snapshot.Get(name); err != nil {
			delete(x.nodes, name)
		}
	}
}

// LoadNode returns the current summary of a node.
func (v *View) LoadNode(info fwk.NodeInfo) *Node {
	x, name := v.index, info.Node().Name
	n := x.nodes[name]
	if n == nil {
		n = &Node{Name: name, Hash: Hash(name)}
		x.nodes[name] = n
	}
	n.Info = info
	if n.generation != info.GetGeneration() {
		n.rebuild(v.groups)
	}
	return n
}

// FindPod returns the entry of a bound pod, or nil.
func (v *View) FindPod(pod *v1.Pod) *Pod {
	info, err := v.Snapshot.Get(pod.Spec.NodeName)
	if err != nil {
		return nil
	}
	return v.LoadNode(info).FindPod(pod)
}

// AssumeVictims marks pods whose eviction the snapshot may not show yet. It must precede LoadTable.
func (v *View) AssumeVictims(victims []*Pod) {
	v.assumed = victims
	for _, victim := range victims {
		a := v.LoadAttributes(victim)
		a.assumedEpoch, victim.Node.assumedEpoch = v.Epoch, v.Epoch
		v.index.assumedUIDs.Insert(victim.Object.UID)
		v.index.assumedReadyCounts[a.ReadyController]++
		for _, key := range []workload.GroupKey{a.groupKeys.Named, a.groupKeys.Job} {
			if group := v.index.workloads.FindGroup(key); group != nil {
				getGang(group).assumedEpoch = v.Epoch
			}
		}
	}
}

// HasAssumedVictims reports whether AssumeVictims marked a pod of n.
func (v *View) HasAssumedVictims(n *Node) bool { return n.assumedEpoch == v.Epoch }

// IsAssumedVictim reports whether AssumeVictims marked p.
func (v *View) IsAssumedVictim(p *Pod) bool {
	return v.HasAssumedVictims(p.Node) && p.attributes != nil && p.attributes.assumedEpoch == v.Epoch
}
