package builders

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeSelector requires a node label.
func (b *PodBuilder) NodeSelector(key, value string) *PodBuilder {
	if b.pod.Spec.NodeSelector == nil {
		b.pod.Spec.NodeSelector = map[string]string{}
	}
	b.pod.Spec.NodeSelector[key] = value
	return b
}

// PinnedTo requires one node, as the DaemonSet controller does.
func (b *PodBuilder) PinnedTo(node string) *PodBuilder {
	b.ensureAffinity().NodeAffinity = &v1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{
			NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchFields: []v1.NodeSelectorRequirement{
				{Key: metav1.ObjectNameField, Operator: v1.NodeSelectorOpIn, Values: []string{node}},
			}}},
		},
	}
	return b
}

// AntiAffinity keeps the pod out of any topology domain that has a pod with the label.
func (b *PodBuilder) AntiAffinity(topologyKey, labelKey, labelValue string) *PodBuilder {
	affinity := b.ensureAffinity()
	if affinity.PodAntiAffinity == nil {
		affinity.PodAntiAffinity = &v1.PodAntiAffinity{}
	}
	terms := &affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, v1.PodAffinityTerm{TopologyKey: topologyKey, LabelSelector: newSelector(labelKey, labelValue)})
	return b
}

// Affinity requires a topology domain that has a pod with the label.
func (b *PodBuilder) Affinity(topologyKey, labelKey, labelValue string) *PodBuilder {
	b.ensureAffinity().PodAffinity = &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{
		{TopologyKey: topologyKey, LabelSelector: newSelector(labelKey, labelValue)},
	}}
	return b
}

// Prefers gives the pod a preferred affinity to the nodes with a label.
func (b *PodBuilder) Prefers(key, value string) *PodBuilder {
	term := v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{{Key: key, Operator: v1.NodeSelectorOpIn, Values: []string{value}}}}
	b.ensureAffinity().NodeAffinity = &v1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []v1.PreferredSchedulingTerm{{Weight: 1, Preference: term}},
	}
	return b
}

// Spreads labels the pod, and requires a skew of at most 1 among the pods with that label.
func (b *PodBuilder) Spreads(topologyKey, labelKey, labelValue string) *PodBuilder {
	b.pod.Spec.TopologySpreadConstraints = append(b.pod.Spec.TopologySpreadConstraints, v1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: topologyKey, WhenUnsatisfiable: v1.DoNotSchedule, LabelSelector: newSelector(labelKey, labelValue),
	})
	return b.Label(labelKey, labelValue)
}

// HostPort claims a TCP port of the node.
func (b *PodBuilder) HostPort(port int32) *PodBuilder {
	container := &b.pod.Spec.Containers[0]
	container.Ports = append(container.Ports, v1.ContainerPort{ContainerPort: port, HostPort: port, Protocol: v1.ProtocolTCP})
	return b
}

// Tolerate tolerates a taint forever. The empty key stands forevery taint.
//
// An API server adds tolerations of 300 seconds for the not-ready and
// unreachable taints to a pod that has none for them.
func (b *PodBuilder) Tolerate(key string) *PodBuilder {
	b.pod.Spec.Tolerations = append(b.pod.Spec.Tolerations, v1.Toleration{Key: key, Operator: v1.TolerationOpExists})
	return b
}

// TolerateFor tolerates a NoExecute taint for a time.
func (b *PodBuilder) TolerateFor(key string, seconds int64) *PodBuilder {
	b.pod.Spec.Tolerations = append(b.pod.Spec.Tolerations, v1.Toleration{
		Key: key, Operator: v1.TolerationOpExists, Effect: v1.TaintEffectNoExecute, TolerationSeconds: &seconds,
	})
	return b
}

func (b *PodBuilder) ensureAffinity() *v1.Affinity {
	if b.pod.Spec.Affinity == nil {
		b.pod.Spec.Affinity = &v1.Affinity{}
	}
	return b.pod.Spec.Affinity
}

func newSelector(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}
