package builders

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
)

// NodeBuilder builds a node.
type NodeBuilder struct{ node *v1.Node }

// Node starts a Ready node with 4 CPUs, 16 GiB and capacity for 110 pods.
func Node(name string) *NodeBuilder {
	b := &NodeBuilder{&v1.Node{
		Name: name, Labels: map[string]string{v1.LabelHostname: name},
		Status: v1.NodeStatus{Capacity: v1.ResourceList{}, Allocatable: v1.ResourceList{}},
	}}
	return b.Ready(v1.ConditionTrue).CPU("4").Memory("16Gi").MaxPods(110)
}

// CPU sets the node's CPUs.
func (b *NodeBuilder) CPU(quantity string) *NodeBuilder { return b.Resource(v1.ResourceCPU, quantity) }

// Memory sets the node's memory.
func (b *NodeBuilder) Memory(quantity string) *NodeBuilder {
	return b.Resource(v1.ResourceMemory, quantity)
}

// MaxPods sets how many pods the node takes.
func (b *NodeBuilder) MaxPods(n int64) *NodeBuilder {
	return b.Resource(v1.ResourcePods, resource.NewQuantity(n, resource.DecimalSI).String())
}

// Resource sets the capacity and the allocatable amount of any resource.
func (b *NodeBuilder) Resource(name v1.ResourceName, quantity string) *NodeBuilder {
	b.node.Status.Capacity[name] = resource.MustParse(quantity)
	b.node.Status.Allocatable[name] = resource.MustParse(quantity)
	return b
}

// Label sets a label.
func (b *NodeBuilder) Label(key, value string) *NodeBuilder {
	b.node.Labels[key] = value
	return b
}

// Zone sets the well-known zone label.
func (b *NodeBuilder) Zone(zone string) *NodeBuilder { return b.Label(v1.LabelTopologyZone, zone) }

// Taint adds a taint with no value.
func (b *NodeBuilder) Taint(key string, effect v1.TaintEffect) *NodeBuilder {
	b.node.Spec.Taints = append(b.node.Spec.Taints, v1.Taint{Key: key, Effect: effect})
	return b
}

// Cordoned marks the node unschedulable, and adds the corresponding taint.
func (b *NodeBuilder) Cordoned() *NodeBuilder {
	b.node.Spec.Unschedulable = true
	return b.Taint(v1.TaintNodeUnschedulable, v1.TaintEffectNoSchedule)
}

// Ready sets the Ready condition. It adds no taint.
func (b *NodeBuilder) Ready(status v1.ConditionStatus) *NodeBuilder {
	return b.Condition(v1.NodeReady, status)
}

// Condition sets a node condition, such as DiskPressure. It adds no taint.
func (b *NodeBuilder) Condition(conditionType v1.NodeConditionType, status v1.ConditionStatus) *NodeBuilder {
	b.node.Status.Conditions = slices.DeleteFunc(b.node.Status.Conditions, func(c v1.NodeCondition) bool { return c.Type == conditionType })
	b.node.Status.Conditions = append(b.node.Status.Conditions, v1.NodeCondition{Type: conditionType, Status: status})
	return b
}

// ShuttingDown sets the Ready condition that the kubelet reports during a graceful node shutdown. It adds no taint.
func (b *NodeBuilder) ShuttingDown() *NodeBuilder {
	conditions := b.Ready(v1.ConditionFalse).node.Status.Conditions
	ready := &conditions[len(conditions)-1]
	ready.Reason, ready.Message = "KubeletNotReady", "node is shutting down"
	return b
}

// With applies any other change.
func (b *NodeBuilder) With(change func(*v1.Node)) *NodeBuilder {
	change(b.node)
	return b
}

// Copy returns an independent builder of an equal node with another name.
func (b *NodeBuilder) Copy(name string) *NodeBuilder {
	c := &NodeBuilder{b.Obj()}
	c.node.Name = name
	return c.Label(v1.LabelHostname, name)
}

// Times returns n copies, named NAME-0, NAME-1 and so on.
func (b *NodeBuilder) Times(n int) Group { return buildNumbered(b.node.Name, n, b.Copy) }

// Obj returns a copy of the node.
func (b *NodeBuilder) Obj() *v1.Node { return b.node.DeepCopy() }

// Objects implements Source.
func (b *NodeBuilder) Objects() []runtime.Object { return []runtime.Object{b.Obj()} }
