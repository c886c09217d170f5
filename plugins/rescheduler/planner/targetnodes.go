package planner

import (
	"iter"
	"math"
	"slices"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
)

// targetNodes finds the nodes with the free resources for a victim's replacement,
// so that the filters run only on those.
type targetNodes struct {
	remainingSteps int
	table          *nodeindex.Table
	// rows have the CPU and memory for the smallest potential victim.
	rows []int32
	// unsatisfiable holds requests that fit no node, so that no larger ones do.
	unsatisfiable [][]columnRequest
}

// load is all that the simulation costs on a full cluster.
func (t *targetNodes) load(in *input, candidates []*candidate) {
	cpu, memory := int64(math.MaxInt64), int64(math.MaxInt64)
	for _, c := range candidates {
		for _, pods := range [][]*nodeindex.Pod{c.victims, c.node.VisitedPods()} {
			for _, p := range pods {
				if int64(p.Priority) <= candidates[0].cost.Priority {
					cpu, memory = min(cpu, p.Size(nodeindex.DimCPU)), min(memory, p.Size(nodeindex.DimMemory))
				}
			}
		}
	}
	t.table, t.rows = in.view.LoadTable(), in.buffers.targetRows[:0]
	freeCPU := t.table.LoadColumn(nodeindex.FixedResources[nodeindex.DimCPU]).Free
	freeMemory := t.table.LoadColumn(nodeindex.FixedResources[nodeindex.DimMemory]).Free
	for i := range freeCPU {
		if freeCPU[i] >= float32(cpu) && freeMemory[i] >= float32(memory) {
			t.rows = append(t.rows, int32(i))
		}
	}
	in.buffers.targetRows = t.rows
}

// scan yields the nodes whose free resources cover p's requests. A complete scan uses up steps.
func (t *targetNodes) scan(p *nodeindex.Pod) iter.Seq[*nodeindex.Node] {
	var requests []columnRequest
	// Scalar resources come first, since they exclude the most nodes.
	for dim, id := range slices.Backward(append(nodeindex.FixedResources[:], p.Node.Scalars...)) {
		if size := p.Size(dim); size > 0 {
			requests = append(requests, columnRequest{column: t.table.LoadColumn(id), amount: float64(size)})
		}
	}
	return func(yield func(*nodeindex.Node) bool) {
		if slices.ContainsFunc(t.unsatisfiable, func(other []columnRequest) bool { return isAtLeast(requests, other) }) {
			return
		}
		found := false
	rows:
		for _, i := range t.rows {
			for _, r := range requests {
				if fits := float64(r.column.Free[i]) >= r.amount; !fits { // NaN never fits
					continue rows
				}
			}
			found = true
			if !yield(t.table.Rows[i].Node) {
				return
			}
		}
		t.remainingSteps -= len(t.rows) / 32
		if !found {
			t.unsatisfiable = append(t.unsatisfiable, requests)
		}
	}
}

func isAtLeast(requests, others []columnRequest) bool {
	for _, other := range others {
		if !slices.ContainsFunc(requests, func(r columnRequest) bool { return r.column == other.column && r.amount >= other.amount }) {
			return false
		}
	}
	return true
}
