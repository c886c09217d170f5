package builders

import (
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// PodBuilder builds a pod.
type PodBuilder struct{ pod *v1.Pod }

// Pod starts a pending pod of priority 0 in the default namespace, with one
// container that requests nothing.
func Pod(name string) *PodBuilder {
	return &PodBuilder{&v1.Pod{
		Namespace: metav1.NamespaceDefault, Name: name,
		Spec: v1.PodSpec{
			SchedulerName: v1.DefaultSchedulerName,
			Priority:      ptr.To[int32](0),
			Containers:    []v1.Container{{Name: "main", Image: "pause"}},
		},
		Status: v1.PodStatus{Phase: v1.PodPending},
	}}
}

// Namespace sets the namespace.
func (b *PodBuilder) Namespace(namespace string) *PodBuilder {
	b.pod.Namespace = namespace
	return b
}

// CPU sets the CPU request.
func (b *PodBuilder) CPU(quantity string) *PodBuilder { return b.Request(v1.ResourceCPU, quantity) }

// Memory sets the memory request.
func (b *PodBuilder) Memory(quantity string) *PodBuilder {
	return b.Request(v1.ResourceMemory, quantity)
}

// Request sets any request, and the equal limit that the API demands for
// extended resources and huge pages.
func (b *PodBuilder) Request(name v1.ResourceName, quantity string) *PodBuilder {
	resources := &b.pod.Spec.Containers[0].Resources
	setQuantity(&resources.Requests, name, quantity)
	if strings.Contains(string(name), "/") || strings.HasPrefix(string(name), v1.ResourceHugePagesPrefix) {
		setQuantity(&resources.Limits, name, quantity)
	}
	return b
}

func setQuantity(list *v1.ResourceList, name v1.ResourceName, quantity string) {
	if *list == nil {
		*list = v1.ResourceList{}
	}
	(*list)[name] = resource.MustParse(quantity)
}

// On binds the pod to a node. For tests without a kubelet it also marks the
// pod running and ready; an API server drops that status.
func (b *PodBuilder) On(node string) *PodBuilder {
	b.pod.Spec.NodeName = node
	b.pod.Status.Phase = v1.PodRunning
	b.pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: GetReadiness(b.pod)}}
	return b
}

// Label sets a label.
func (b *PodBuilder) Label(key, value string) *PodBuilder {
	metav1.SetMetaDataLabel(&b.pod.ObjectMeta, key, value)
	return b
}

// Annotation sets an annotation.
func (b *PodBuilder) Annotation(key, value string) *PodBuilder {
	metav1.SetMetaDataAnnotation(&b.pod.ObjectMeta, key, value)
	return b
}

// OwnedBy gives the pod a controller, such as a ReplicaSet, a DaemonSet or a
// Job. The controller need not exist: no garbage collector runs.
func (b *PodBuilder) OwnedBy(kind, name string) *PodBuilder {
	apiVersion := "apps/v1"
	if kind == "Job" {
		apiVersion = "batch/v1"
	}
	b.pod.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: apiVersion, Kind: kind, Name: name, UID: types.UID(kind + "-" + name), Controller: new(true),
	}}
	return b
}

// RunsToCompletion sets restartPolicy Never, so that an eviction loses the pod's running time.
func (b *PodBuilder) RunsToCompletion() *PodBuilder {
	b.pod.Spec.RestartPolicy = v1.RestartPolicyNever
	return b
}

// Mirror makes the pod the mirror of a static pod. It must also be On a node.
func (b *PodBuilder) Mirror() *PodBuilder { return b.Annotation(v1.MirrorPodAnnotationKey, "static") }

// Scheduler sets the scheduler's name.
func (b *PodBuilder) Scheduler(name string) *PodBuilder {
	b.pod.Spec.SchedulerName = name
	return b
}

// GracePeriod sets terminationGracePeriodSeconds, and so the deletion time.
func (b *PodBuilder) GracePeriod(seconds int64) *PodBuilder {
	b.pod.Spec.TerminationGracePeriodSeconds = &seconds
	return b
}

// With applies any other change.
func (b *PodBuilder) With(change func(*v1.Pod)) *PodBuilder {
	change(b.pod)
	return b
}

// Copy returns an independent builder of an equal pod with another name.
func (b *PodBuilder) Copy(name string) *PodBuilder {
	c := &PodBuilder{b.pod.DeepCopy()}
	c.pod.Name = name
	return c
}

// Times returns n copies, named NAME-0, NAME-1 and so on.
func (b *PodBuilder) Times(n int) Group { return buildNumbered(b.pod.Name, n, b.Copy) }

// Obj returns a copy of the pod. Its UID, which an API server replaces, is
// NAMESPACE-NAME unless one was set.
func (b *PodBuilder) Obj() *v1.Pod {
	pod := b.pod.DeepCopy()
	if pod.UID == "" {
		pod.UID = types.UID(pod.Namespace + "-" + pod.Name)
	}
	if pod.Spec.PriorityClassName == "" {
		pod.Spec.PriorityClassName = getPriorityClassName(&pod.Spec)
	}
	return pod
}

// Objects implements Source.
func (b *PodBuilder) Objects() []runtime.Object { return []runtime.Object{b.Obj()} }
