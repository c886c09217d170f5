package snapshot

import (
	"fmt"
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	schedulingv1alpha3 "k8s.io/api/scheduling/v1alpha3"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"
)

// Object is an API object of one of the Kinds.
type Object interface {
	metav1.Object
	runtime.Object
}

// Kind is a kind of object that bears on scheduling.
type Kind struct {
	schema.GroupVersionKind
	namespaced bool
	goType     reflect.Type
}

const (
	clusterScoped = false
	namespaced    = true
)

// Kinds lists what the scheduler reads, what admission reads to complete a
// pod, and the workloads that make pods. Pods are last, as they refer to the rest.
var Kinds = []*Kind{
	newKind[v1.Namespace](v1.SchemeGroupVersion, clusterScoped),
	newKind[schedulingv1.PriorityClass](schedulingv1.SchemeGroupVersion, clusterScoped),
	newKind[nodev1.RuntimeClass](nodev1.SchemeGroupVersion, clusterScoped),
	newKind[v1.LimitRange](v1.SchemeGroupVersion, namespaced),
	newKind[v1.Node](v1.SchemeGroupVersion, clusterScoped),
	newKind[policyv1.PodDisruptionBudget](policyv1.SchemeGroupVersion, namespaced),

	newKind[storagev1.StorageClass](storagev1.SchemeGroupVersion, clusterScoped),
	newKind[storagev1.CSIDriver](storagev1.SchemeGroupVersion, clusterScoped),
	newKind[storagev1.CSINode](storagev1.SchemeGroupVersion, clusterScoped),
	newKind[storagev1.CSIStorageCapacity](storagev1.SchemeGroupVersion, namespaced),
	newKind[storagev1.VolumeAttachment](storagev1.SchemeGroupVersion, clusterScoped),
	newKind[v1.PersistentVolume](v1.SchemeGroupVersion, clusterScoped),
	newKind[v1.PersistentVolumeClaim](v1.SchemeGroupVersion, namespaced),

	newKind[resourcev1.DeviceClass](resourcev1.SchemeGroupVersion, clusterScoped),
	newKind[resourcev1.DeviceTaintRule](resourcev1.SchemeGroupVersion, clusterScoped),
	newKind[resourcev1.ResourceSlice](resourcev1.SchemeGroupVersion, clusterScoped),
	newKind[resourcev1.ResourceClaimTemplate](resourcev1.SchemeGroupVersion, namespaced),
	newKind[resourcev1.ResourceClaim](resourcev1.SchemeGroupVersion, namespaced),

	newKind[v1.Service](v1.SchemeGroupVersion, namespaced),
	newKind[v1.ReplicationController](v1.SchemeGroupVersion, namespaced),
	newKind[appsv1.Deployment](appsv1.SchemeGroupVersion, namespaced),
	newKind[appsv1.ReplicaSet](appsv1.SchemeGroupVersion, namespaced),
	newKind[appsv1.StatefulSet](appsv1.SchemeGroupVersion, namespaced),
	newKind[appsv1.DaemonSet](appsv1.SchemeGroupVersion, namespaced),
	newKind[batchv1.CronJob](batchv1.SchemeGroupVersion, namespaced),
	newKind[batchv1.Job](batchv1.SchemeGroupVersion, namespaced),
	newKind[schedulingv1alpha3.CompositePodGroup](schedulingv1alpha3.SchemeGroupVersion, namespaced),
	newKind[schedulingv1beta1.PodGroup](schedulingv1beta1.SchemeGroupVersion, namespaced),
	newKind[coscheduling.PodGroup](coscheduling.SchemeGroupVersion, namespaced),
	newKind[v1.Pod](v1.SchemeGroupVersion, namespaced),
}

var kindsByType = func() map[reflect.Type]*Kind {
	byType := map[reflect.Type]*Kind{}
	for _, kind := range Kinds {
		byType[kind.goType] = kind
	}
	return byType
}()

func newKind[T any](version schema.GroupVersion, namespaced bool) *Kind {
	return &Kind{version.WithKind(reflect.TypeFor[T]().Name()), namespaced, reflect.TypeFor[*T]()}
}

// FindKind finds a kind whatever its version and case, or returns nil. A group without a dot may be a
// wrong or old one of a built-in kind. Any other is a custom resource's, such as Knative's Service.
func FindKind(group, name string) *Kind {
	for _, k := range Kinds {
		if strings.EqualFold(k.Kind, name) && (group == k.Group || !strings.Contains(group, ".")) {
			return k
		}
	}
	return nil
}

// GetKind returns an object's kind, which a typed object need not state.
func GetKind(obj Object) *Kind {
	return kindsByType[reflect.TypeOf(obj)]
}

// New returns an empty object of the kind.
func (k *Kind) New() Object {
	return reflect.New(k.goType.Elem()).Interface().(Object)
}

// getUniqueName adds the group to the name of a custom resource.
func (k *Kind) getUniqueName() string {
	if k.GroupVersion() == coscheduling.SchemeGroupVersion {
		return k.GroupKind().String()
	}
	return k.Kind
}

func (k *Kind) resourceName() string {
	plural, _ := meta.UnsafeGuessKindToResource(k.GroupVersionKind)
	return plural.Resource
}

// Describe names an object in a message, as in "Pod shop/web-0".
func Describe(obj Object) string {
	if obj.GetNamespace() == "" {
		return GetKind(obj).Kind + " " + obj.GetName()
	}
	return fmt.Sprintf("%s %s/%s", GetKind(obj).Kind, obj.GetNamespace(), obj.GetName())
}
