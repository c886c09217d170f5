package nodeindex

import (
	"hash/fnv"
	"math"
	"slices"
	"unique"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// Every node has these dimensions. Its scalar resources follow them.
const (
	DimPods = iota
	DimCPU
	DimMemory
	DimStorage
	FixedDims
)

// TypicalMaxPods is the capacity of temporary slices with an element for each pod, which keeps them on the stack.
const TypicalMaxPods = 128

// FixedResources holds the resource of each fixed dimension.
var FixedResources = [FixedDims]upstream.ResourceID{
	DimPods: unique.Make(v1.ResourcePods), DimCPU: unique.Make(v1.ResourceCPU),
	DimMemory: unique.Make(v1.ResourceMemory), DimStorage: unique.Make(v1.ResourceEphemeralStorage),
}

// Node summarizes one generation of a NodeInfo.
type Node struct {
	Dims             int
	TerminatingCount int
	assumedEpoch     uint64
	// Pods holds the terminating pods, then the others by ascending priority.
	Pods  []Pod
	sizes []int64 // Dims entries for each pod
	// Free is the unrequested amount in each dimension, with the terminating pods removed.
	Free []int64
	// These are computed on first use, and are here to share cache lines with the fields above.
	lastPriority int32
	lastCount    int // CountUpTo(lastPriority)
	costs        costBounds

	Scalars         []upstream.ResourceID
	Name            string
	Hash            uint32
	AcceptsEveryPod bool // by policy.AcceptsEveryPod
	Info            fwk.NodeInfo
	generation      int64
	ready           v1.ConditionStatus
	rowIndex        int // in the Table

	// These are computed on first use.
	sorted        []*Pod
	labels        *LabelIndex
	ports         []HostPort
	pdbUsages     []PDBUsage
	pdbGeneration int64
}

// FindDim returns a resource's dimension, or -1 if the node has none of it.
// The filters then either reject the node or leave the resource to DRA.
func (n *Node) FindDim(id upstream.ResourceID) int {
	if dim := slices.Index(FixedResources[:], id); dim >= 0 {
		return dim
	}
	if i := slices.Index(n.Scalars, id); i >= 0 {
		return FixedDims + i
	}
	return -1
}

// Size returns the request of Pods[row] in one dimension.
func (n *Node) Size(row, dim int) int64 { return n.sizes[row*n.Dims+dim] }

// GetLowestPriority returns a lower bound on the priorities of the node's live pods.
func (n *Node) GetLowestPriority() int32 {
	if n.TerminatingCount == len(n.Pods) {
		return math.MinInt32
	}
	return n.Pods[n.TerminatingCount].Priority
}

// CountUpTo returns the length of the prefix of Pods that holds the live pods of at most priority.
func (n *Node) CountUpTo(priority int32) int {
	if n.lastCount == 0 || n.lastPriority != priority {
		n.lastPriority, n.lastCount = priority, n.TerminatingCount
		for n.lastCount < len(n.Pods) && n.Pods[n.lastCount].Priority <= priority {
			n.lastCount++
		}
	}
	return n.lastCount
}

func (n *Node) rebuild(groups *upstream.GroupReader) {
	n.generation, n.sorted, n.labels, n.ports, n.pdbUsages = n.Info.GetGeneration(), nil, nil, nil, nil
	n.costs, n.lastCount = costBounds{byRow: n.costs.byRow[:0]}, 0
	n.ready, n.Scalars = policy.GetReadyStatus(n.Info.Node()), n.Scalars[:0]
	n.AcceptsEveryPod = policy.AcceptsEveryPod(n.Info.Node())
	allocatable := n.Info.GetAllocatable()
	for name, amount := range allocatable.GetScalarResources() {
		if amount > 0 {
			n.Scalars = append(n.Scalars, unique.Make(name))
		}
	}
	n.Dims = FixedDims + len(n.Scalars)
	n.rebuildPods(groups)

	requested := n.AppendSizes(make([]int64, 0, 2*FixedDims), n.Info.GetRequested(), int64(len(n.Pods)))
	n.sizes = n.AppendSizes(n.sizes, allocatable, int64(allocatable.GetAllowedPodNumber()))
	n.Free = n.sizes[len(n.sizes)-n.Dims:]
	for dim := range n.Free {
		n.Free[dim] -= requested[dim]
		for row := range n.TerminatingCount {
			n.Free[dim] += n.Size(row, dim)
		}
	}
}

// rebuildPods reads pods in several tight loops. Nearly every read misses the
// CPU's cache, and only in a tight loop do those misses overlap.
func (n *Node) rebuildPods(groups *upstream.GroupReader) {
	infos := n.Info.GetPods()
	pods, keys, resources := make([]*v1.Pod, 0, TypicalMaxPods), make([]int64, 0, TypicalMaxPods), make([]fwk.Resource, 0, TypicalMaxPods)
	for _, info := range infos {
		pods = append(pods, info.GetPod())
	}
	// Sorting integers is several times faster than sorting structs.
	const indexBits, terminatingOffset = 24, 1 << 62
	n.TerminatingCount = 0
	for i, pod := range pods {
		key := int64(groups.GetPriority(pod))<<indexBits | int64(i)
		if pod.DeletionTimestamp != nil {
			key -= terminatingOffset
			n.TerminatingCount++
		}
		keys = append(keys, key)
	}
	slices.Sort(keys)
	clear(n.Pods)
	n.Pods = slices.Grow(n.Pods[:0], len(pods))
	for row, key := range keys {
		i := key & (1<<indexBits - 1)
		n.Pods = append(n.Pods, Pod{Info: infos[i], Object: pods[i], Node: n, row: int32(row), Priority: int32(key >> indexBits)})
	}
	for i := range n.Pods {
		resources = append(resources, n.Pods[i].Info.CalculateResource().Resource)
	}
	n.sizes = slices.Grow(n.sizes[:0], (len(pods)+1)*n.Dims)
	for _, resource := range resources {
		n.sizes = n.AppendSizes(n.sizes, resource, 1)
	}
}

// AppendSizes appends one amount for each of the node's dimensions.
func (n *Node) AppendSizes(sizes []int64, resource fwk.Resource, podCount int64) []int64 {
	sizes = append(sizes, podCount, resource.GetMilliCPU(), resource.GetMemory(), resource.GetEphemeralStorage())
	for _, id := range n.Scalars {
		sizes = append(sizes, resource.GetScalarResources()[id.Value()])
	}
	return sizes
}

// FindPod returns the entry with pod's UID, or nil.
func (n *Node) FindPod(pod *v1.Pod) *Pod {
	for i := range n.Pods {
		if n.Pods[i].Object.UID == pod.UID {
			return &n.Pods[i]
		}
	}
	return nil
}

// ListSorted returns Pods[:end] with each priority sorted by name, so that a
// plan does not depend on the order of informer events.
func (n *Node) ListSorted(end int) []*Pod {
	if from := len(n.sorted); from < end {
		n.sorted = slices.Grow(n.sorted, end-from)
		for i := from; i < end; i++ {
			n.sorted = append(n.sorted, &n.Pods[i])
		}
		slices.SortFunc(n.sorted[from:], func(a, b *Pod) int {
			if a.IsTerminating() != b.IsTerminating() || a.Priority != b.Priority {
				return int(a.row - b.row)
			}
			return CompareNames(a, b)
		})
	}
	return n.sorted[:end]
}

// VisitedPods returns the longest result of ListSorted so far.
func (n *Node) VisitedPods() []*Pod { return n.sorted }

// HostPort is a port that a pod uses.
type HostPort struct {
	v1.ContainerPort
	Pod *Pod
}

// HostPorts returns the ports of all the node's pods.
func (n *Node) HostPorts() []HostPort {
	if n.ports == nil && len(n.Info.GetUsedPorts()) > 0 {
		for row := range n.Pods {
			for _, port := range upstream.GetHostPorts(n.Pods[row].Object) {
				n.ports = append(n.ports, HostPort{port, &n.Pods[row]})
			}
		}
	}
	return n.ports
}

// Hash returns a hash of name that is the same in every process.
func Hash(name string) uint32 {
	h := fnv.New32a()
	_, _ = h.Write([]byte(name))
	return h.Sum32()
}
