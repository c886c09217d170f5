package planner

import (
	"fmt"
	"math"

	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/solver"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// nodeQueue is a min-heap of nodes by lower bound. container/heap would cost
// more than the scan that fills it.
type nodeQueue []queueEntry

type queueEntry struct {
	priority int32
	// key packs the bound's disruption and victim count above a hash. The hash
	// differs by preemptor, so that a burst does not contend for the same nodes.
	key  int64
	node *nodeindex.Node
}

const (
	keyHashBits       = 13
	keyCountBits      = 8
	maxKeyVictimCount = 1<<keyCountBits - 1
	maxKeyDisruption  = 1<<(63-keyCountBits-keyHashBits) - 1
)

func newQueueEntry(n *nodeindex.Node, b coarseBound, hash uint32) queueEntry {
	hash = hash * 0x9E3779B1 >> (32 - keyHashBits)
	return queueEntry{b.priority, (min(b.disruption, maxKeyDisruption)<<keyCountBits|int64(min(b.victimCount, maxKeyVictimCount)))<<keyHashBits | int64(hash), n}
}

func (e *queueEntry) decodeBound() coarseBound {
	return coarseBound{e.priority, int(e.key >> keyHashBits & maxKeyVictimCount), e.key >> (keyHashBits + keyCountBits)}
}

func (e *queueEntry) precedes(other *queueEntry) bool {
	return e.priority < other.priority || e.priority == other.priority && e.key < other.key
}

// buildNodeQueue returns every node that may have a plan, and a lower bound on the priority of their victims.
func buildNodeQueue(in *input) (_ nodeQueue, lowestPriority int32, _ error) {
	queue, salt := in.buffers.queue[:0], nodeindex.Hash(in.pod.Namespace+"/"+in.pod.Name)
	if upstream.HasManyResolvableNodes(in.statuses, in.view.Infos) {
		table := in.view.LoadTable()
		requests := make([]columnRequest, len(in.requests))
		for i, r := range in.requests {
			requests[i] = columnRequest{table.LoadColumn(r.ID), float64(r.Amount), in.prices[i], r.Required}
		}
		lowestPriority = math.MaxInt32
		for i := range table.Rows {
			row := &table.Rows[i]
			if bound, feasible := computeCoarseBound(in, row, i, requests); feasible {
				queue = append(queue, newQueueEntry(row.Node, bound, row.Hash^salt))
				lowestPriority = min(lowestPriority, row.Priorities[0])
			}
		}
	} else {
		// Summarizing a few nodes is cheaper than updating the table.
		infos, err := in.statuses.NodesForStatusCode(in.view.Snapshot, fwk.Unschedulable)
		if err != nil {
			return nil, 0, fmt.Errorf("listing the nodes with status Unschedulable: %w", err)
		}
		lowestPriority = math.MinInt32
		for _, info := range infos {
			n := in.view.LoadNode(info)
			if bound, feasible := computeBound(in, n, coarseBound{}, solver.InfiniteCost); feasible {
				queue = append(queue, newQueueEntry(n, bound, n.Hash^salt))
			}
		}
	}
	for i := len(queue)/2 - 1; i >= 0; i-- {
		queue.siftDown(i)
	}
	in.buffers.queue = queue
	return queue, lowestPriority, nil
}

func (q *nodeQueue) pop() queueEntry {
	heap := *q
	top, last := heap[0], len(heap)-1
	heap[0], *q = heap[last], heap[:last]
	if last > 0 {
		q.siftDown(0)
	}
	return top
}

func (q nodeQueue) siftDown(i int) {
	entry := q[i]
	for child := 2*i + 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1].precedes(&q[child]) {
			child++
		}
		if !q[child].precedes(&entry) {
			break
		}
		q[i] = q[child]
	}
	q[i] = entry
}
