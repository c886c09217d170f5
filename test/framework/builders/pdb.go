package builders

import (
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// PDBBuilder builds a PodDisruptionBudget.
type PDBBuilder struct{ pdb *policyv1.PodDisruptionBudget }

// PDB starts a PDB that covers every pod of the default namespace.
func PDB(name string) *PDBBuilder {
	return &PDBBuilder{&policyv1.PodDisruptionBudget{
		Namespace: metav1.NamespaceDefault, Name: name,
		Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
	}}
}

// Namespace sets the namespace.
func (b *PDBBuilder) Namespace(namespace string) *PDBBuilder {
	b.pdb.Namespace = namespace
	return b
}

// Selects narrows the PDB to the pods with a label.
func (b *PDBBuilder) Selects(key, value string) *PDBBuilder {
	b.pdb.Spec.Selector = newSelector(key, value)
	return b
}

// MinAvailable sets how many pods must stay healthy.
func (b *PDBBuilder) MinAvailable(n int32) *PDBBuilder {
	b.pdb.Spec.MinAvailable = new(intstr.FromInt32(n))
	return b
}

// MaxUnavailable sets how many pods may be down. The disruption controller
// honors it only for pods whose controller exists.
func (b *PDBBuilder) MaxUnavailable(n int32) *PDBBuilder {
	b.pdb.Spec.MaxUnavailable = new(intstr.FromInt32(n))
	return b
}

// CurrentHealthy gives a MinAvailable PDB the status that it has with this number of
// healthy pods, for tests without a disruption controller. An API server drops it.
func (b *PDBBuilder) CurrentHealthy(healthy int32) *PDBBuilder {
	desired := b.pdb.Spec.MinAvailable.IntVal
	b.pdb.Status = policyv1.PodDisruptionBudgetStatus{
		CurrentHealthy: healthy, ExpectedPods: healthy, DesiredHealthy: desired, DisruptionsAllowed: max(0, healthy-desired),
	}
	return b
}

// With applies any other change.
func (b *PDBBuilder) With(change func(*policyv1.PodDisruptionBudget)) *PDBBuilder {
	change(b.pdb)
	return b
}

// Obj returns a copy of the PDB.
func (b *PDBBuilder) Obj() *policyv1.PodDisruptionBudget { return b.pdb.DeepCopy() }

// Objects implements Source.
func (b *PDBBuilder) Objects() []runtime.Object { return []runtime.Object{b.Obj()} }
