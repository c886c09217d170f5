package nodeindex

import (
	"cmp"
	"math"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	corehelper "k8s.io/kubernetes/pkg/apis/core/helper"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/pdb"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/workload"
)

// Pod is a pod in a node's summary.
type Pod struct {
	Info       fwk.PodInfo
	Object     *v1.Pod
	Node       *Node
	attributes *Attributes
	Priority   int32
	row        int32
}

// Attributes are read from a pod only once it is a potential victim.
type Attributes struct {
	Candidate policy.Candidate
	Cost      policy.PodCost
	// DeletionCost is the annotation controller.kubernetes.io/pod-deletion-cost.
	DeletionCost int32
	// Movable is set if the pod gets a replacement that may run on another node.
	Movable         bool
	ReadyController types.UID
	StartTime       int64
	Health          pdb.Health // set by MatchingPDBs, if there are any

	self          [1]*Pod
	groupKeys     workload.GroupKeys
	pdbs          []*pdb.Budget
	pdbGeneration int64
	assumedEpoch  uint64

	// UnschedulableEpoch is the decision that found no node for the pod's replacement.
	UnschedulableEpoch uint64
}

// Size returns the pod's request in one of its node's dimensions.
func (p *Pod) Size(dim int) int64 { return p.Node.Size(int(p.row), dim) }

// IsTerminating reports whether the pod has a deletion timestamp.
func (p *Pod) IsTerminating() bool { return int(p.row) < p.Node.TerminatingCount }

// IsDisruptionTarget reports whether the pod's DisruptionTarget condition is true.
func (p *Pod) IsDisruptionTarget() bool {
	_, condition := podutil.GetPodCondition(&p.Object.Status, v1.DisruptionTarget)
	return condition != nil && condition.Status == v1.ConditionTrue
}

// AsSlice returns a slice of the pod alone, which is shared once its attributes are loaded.
func (p *Pod) AsSlice() []*Pod {
	if p.attributes == nil {
		return []*Pod{p}
	}
	return p.attributes.self[:]
}

// LoadAttributes returns p's attributes, which it reads on first use.
func (v *View) LoadAttributes(p *Pod) *Attributes {
	if p.attributes == nil {
		p.attributes = v.index.readAttributes(p)
	}
	return p.attributes
}

func (x *Index) readAttributes(p *Pod) *Attributes {
	pod := p.Object
	owner := metav1.GetControllerOfNoCopy(pod)
	a := &Attributes{
		Candidate:       policy.NewCandidate(pod, p.Node.ready),
		Cost:            x.model.Price(pod, p.Info.CalculateResource().Resource),
		StartTime:       math.MaxInt64,
		ReadyController: workload.GetReadyController(pod),
		Movable:         owner != nil && owner.Kind != "DaemonSet" && !p.IsTerminating(),
		self:            [1]*Pod{p},
		groupKeys:       x.workloads.GetGroupKeys(pod),
		pdbGeneration:   -1,
	}
	if start := pod.Status.StartTime; start != nil {
		a.StartTime = start.Unix()
	}
	// The API server rejects a malformed value. One in a saved file counts as 0.
	a.DeletionCost, _ = corehelper.GetDeletionCostFromPodAnnotations(pod.Annotations)
	return a
}

// IsStranded reports whether live pod p has nowhere else to run: it is not Movable, or this decision found no node for its replacement.
func (v *View) IsStranded(p *Pod) bool {
	a := v.LoadAttributes(p)
	return !a.Movable && !p.IsTerminating() || a.UnschedulableEpoch == v.Epoch
}

// CompareNames orders pods by name, then by namespace.
func CompareNames(a, b *Pod) int {
	return cmp.Or(strings.Compare(a.Object.Name, b.Object.Name), strings.Compare(a.Object.Namespace, b.Object.Namespace))
}
