package snapshot

import (
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/storage/volume"
	appsdefaults "k8s.io/kubernetes/pkg/apis/apps/v1"
	batchdefaults "k8s.io/kubernetes/pkg/apis/batch/v1"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	resourcedefaults "k8s.io/kubernetes/pkg/apis/resource/v1"
	schedulingdefaults "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	storagedefaults "k8s.io/kubernetes/pkg/apis/storage/v1"
)

// kubeletMaxPods is what a kubelet reports unless it is configured otherwise.
const kubeletMaxPods = 110

var setDefaults = func() func(runtime.Object) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(coredefaults.RegisterDefaults, appsdefaults.RegisterDefaults, batchdefaults.RegisterDefaults,
		resourcedefaults.RegisterDefaults, schedulingdefaults.RegisterDefaults, storagedefaults.RegisterDefaults)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme.Default
}()

// Prepare redacts, defaults and checks one object. It needs no other, so it
// can run while the rest is still being read. The namespace is for objects
// that name none.
func Prepare(obj Object, namespace string) error {
	switch {
	case !GetKind(obj).namespaced:
		obj.SetNamespace("")
	case obj.GetNamespace() == "":
		obj.SetNamespace(namespace)
	}
	if obj.GetName() == "" {
		obj.SetName(obj.GetGenerateName())
	}
	if obj.GetName() == "" {
		return errors.New("metadata.name is missing")
	}
	// The scheduler's assume caches compare versions.
	obj.SetResourceVersion("1")
	redact(obj)
	// Applying a workload without replicas keeps those that it has.
	replicas := GetReplicasField(obj)
	unscaled := replicas != nil && *replicas == nil
	setDefaults(obj)
	if unscaled {
		*replicas = nil
	}
	// An oversized quantity that an API server accepted must not make the whole cluster unreadable.
	validator := quantityValidator{capped: obj.GetUID() == ""}

	switch o := obj.(type) {
	case *v1.Node:
		if o.UID == "" {
			registerNode(o)
		}
		return validator.validateList(o.Status.Allocatable)
	case *v1.Pod:
		return validator.validatePod(&o.Spec)
	case *v1.PersistentVolume:
		if o.UID == "" && o.Status.Phase == v1.VolumePending {
			o.Status.Phase = v1.VolumeAvailable
		}
	case *v1.PersistentVolumeClaim:
		if o.UID == "" && o.Spec.VolumeName != "" {
			MarkClaimBound(o)
		}
	case *policyv1.PodDisruptionBudget:
		// An API server may store PDBs that it would no longer accept.
		if o.UID == "" {
			return validatePDB(&o.Spec)
		}
	}
	if template := GetPodTemplate(obj); template != nil {
		return validator.validatePod(&template.Spec)
	}
	return nil
}

// MarkClaimBound completes the binding of a claim that has spec.volumeName, as the volume controller does.
func MarkClaimBound(claim *v1.PersistentVolumeClaim) {
	claim.Status.Phase = v1.ClaimBound
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
}

// registerNode adds what a kubelet would, and what people leave out.
func registerNode(node *v1.Node) {
	if _, ok := node.Labels[v1.LabelHostname]; !ok {
		if node.Labels == nil {
			node.Labels = map[string]string{}
		}
		node.Labels[v1.LabelHostname] = node.Name
	}
	if _, ok := node.Status.Allocatable[v1.ResourcePods]; !ok && len(node.Status.Allocatable) > 0 {
		node.Status.Allocatable[v1.ResourcePods] = *resource.NewQuantity(kubeletMaxPods, resource.DecimalSI)
	}
}

// quantityValidator rejects negative quantities and, if capped, those that overflow.
type quantityValidator struct{ capped bool }

func (s quantityValidator) validatePod(spec *v1.PodSpec) error {
	if len(spec.Containers) == 0 {
		return errors.New("the pod has no containers")
	}
	for _, containers := range [][]v1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			if err := errors.Join(s.validateList(c.Resources.Requests), s.validateList(c.Resources.Limits)); err != nil {
				return fmt.Errorf("container %q: %w", c.Name, err)
			}
		}
	}
	if spec.Resources != nil {
		return errors.Join(s.validateList(spec.Resources.Requests), s.validateList(spec.Resources.Limits))
	}
	return s.validateList(spec.Overhead)
}

func (s quantityValidator) validateList(amounts v1.ResourceList) error {
	for name, amount := range amounts {
		if amount.Sign() < 0 {
			return fmt.Errorf("%s is negative: %s", name, &amount)
		}
		if s.capped && amount.AsApproximateFloat64() > float64(resource.MaxMilliValue) {
			return fmt.Errorf("%s is too large: %s", name, &amount)
		}
	}
	return nil
}

func validatePDB(spec *policyv1.PodDisruptionBudgetSpec) error {
	if spec.MinAvailable != nil && spec.MaxUnavailable != nil {
		return errors.New("minAvailable and maxUnavailable cannot both be set")
	}
	for _, limit := range []*intstr.IntOrString{spec.MinAvailable, spec.MaxUnavailable} {
		if limit == nil {
			continue
		}
		if n, err := intstr.GetScaledValueFromIntOrPercent(limit, 100, true); err != nil || n < 0 {
			return fmt.Errorf("%q is neither an unquoted number of pods nor a percentage", limit)
		}
	}
	return metav1validation.ValidateLabelSelector(spec.Selector, metav1validation.LabelSelectorValidationOptions{},
		field.NewPath("spec", "selector")).ToAggregate()
}
