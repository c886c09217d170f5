package snapshot

import (
	"iter"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
)

// Holds yields each hold with the object that stores it: a placeholder pod, or a node with a taint.
func (c *Cluster) Holds() iter.Seq2[hold.Hold, Object] {
	return func(yield func(hold.Hold, Object) bool) {
		for _, pod := range c.All[*v1.Pod]() {
			if h, ok := hold.Parse(pod); ok && !yield(h, pod) {
				return
			}
		}
		for _, node := range c.All[*v1.Node]() {
			for _, h := range hold.ListTaints(node) {
				if !yield(h, node) {
					return
				}
			}
		}
	}
}
