package nodeindex

import (
	"math"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// Table holds what every decision reads of every node, in flat arrays in the
// order of the snapshot. The filters have just flushed the CPU's cache, and
// following pointers would cost several times as much.
type Table struct {
	Rows    []Row
	columns map[upstream.ResourceID]*Column
}

// LevelCount is how many priorities of a node are distinguished. The last level includes all higher ones.
const LevelCount = 6

// Row is one node.
type Row struct {
	// generation is unique across nodes, so it also detects a reordered list.
	generation int64
	Node       *Node
	// AssumedEpoch is the last decision in which the node had an assumed victim.
	AssumedEpoch uint64
	Hash         uint32
	Priorities   [LevelCount]int32
}

// Column is one resource. Its amounts are rounded up, which keeps lower bounds valid.
type Column struct {
	// Free is Node.Free, or NaN for a node that has none of the resource.
	Free []float32
	// Levels are separate arrays because most decisions read only the first.
	Levels [LevelCount][]Reclaimable
}

// Reclaimable describes the requests of the live pods up to one priority.
type Reclaimable struct {
	Total, Largest, SecondLargest float32
	// The rest is zero until the node's cost bounds are loaded. MinCost is that of a pod with any of the resource.
	MinCost uint32
	// The first BestSize units cost at least BestUnitCost each, and further ones NextUnitCost.
	BestSize, BestUnitCost, NextUnitCost float32
	// CostScale is the result of LoadCostScale.
	CostScale float32
}

// IsTableLoaded reports whether LoadTable is free of cost.
func (v *View) IsTableLoaded() bool { return v.table != nil }

// LoadTable updates the table, and with it the summary of every node.
func (v *View) LoadTable() *Table {
	if v.table != nil {
		return v.table
	}
	t := &v.index.table
	const maxColumns = 32 // resource names come from users
	if len(t.Rows) != len(v.Infos) || len(t.columns) > maxColumns {
		*t = Table{Rows: make([]Row, len(v.Infos)), columns: map[upstream.ResourceID]*Column{}}
	}
	for i, info := range v.Infos {
		if t.Rows[i].generation != info.GetGeneration() {
			t.setRow(i, v.LoadNode(info))
		}
	}
	v.pruneNodes()
	for _, victim := range v.assumed {
		t.Rows[victim.Node.rowIndex].AssumedEpoch = v.Epoch
	}
	v.table = t
	return t
}

func (t *Table) setRow(i int, n *Node) {
	n.rowIndex = i
	row := &t.Rows[i]
	*row = Row{generation: n.generation, Node: n, Hash: n.Hash}
	for level := range row.Priorities {
		row.Priorities[level] = math.MaxInt32
	}
	level := -1
	for j := n.TerminatingCount; j < len(n.Pods) && level < LevelCount-1; j++ {
		if priority := n.Pods[j].Priority; level < 0 || priority != row.Priorities[level] {
			level++
			row.Priorities[level] = priority
		}
	}
	for id, c := range t.columns {
		c.setRow(i, row, id)
	}
}

// LoadColumn returns a resource's column, which it builds on first use.
func (t *Table) LoadColumn(id upstream.ResourceID) *Column {
	c := t.columns[id]
	if c == nil {
		c = &Column{Free: make([]float32, len(t.Rows))}
		for level := range c.Levels {
			c.Levels[level] = make([]Reclaimable, len(t.Rows))
		}
		for i := range t.Rows {
			c.setRow(i, &t.Rows[i], id)
		}
		t.columns[id] = c
	}
	return c
}

func (c *Column) setRow(i int, row *Row, id upstream.ResourceID) {
	n := row.Node
	dim := n.FindDim(id)
	if dim < 0 {
		c.Free[i] = float32(math.NaN())
		return
	}
	c.Free[i] = roundUp(n.Free[dim])
	var total, largest, second, bestSize int64
	minCost, best, next := int64(math.MaxUint32), float64(math.MaxFloat32), float64(math.MaxFloat32)
	j := n.TerminatingCount
	for level, priority := range row.Priorities {
		for ; j < len(n.Pods) && (n.Pods[j].Priority <= priority || level == LevelCount-1); j++ {
			size := n.Size(j, dim)
			total, largest, second = total+size, max(largest, size), max(second, min(largest, size))
			if j >= len(n.costs.byRow) || size == 0 {
				continue
			}
			unitCost := float64(n.costs.byRow[j]) / float64(size)
			minCost, next = min(minCost, n.costs.byRow[j]), min(next, max(best, unitCost))
			if unitCost < best {
				best, bestSize = unitCost, size
			}
		}
		r := &c.Levels[level][i]
		*r = Reclaimable{Total: roundUp(total), Largest: roundUp(largest), SecondLargest: roundUp(second)}
		if j <= len(n.costs.byRow) {
			r.CostScale = float32(n.costs.scale * costMargin)
			r.MinCost, r.BestSize, r.BestUnitCost, r.NextUnitCost = uint32(minCost), roundUp(bestSize), float32(best*costMargin), float32(next*costMargin)
		}
	}
}

func roundUp(amount int64) float32 {
	rounded := float32(amount)
	if float64(rounded) < float64(amount) {
		return math.Nextafter32(rounded, math.MaxFloat32)
	}
	return rounded
}
