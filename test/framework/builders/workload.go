package builders

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// WorkloadLabel carries the name of a Deployment, StatefulSet, DaemonSet or Job on each of its pods.
const WorkloadLabel = "workload"

// WorkloadBuilder builds a workload that has a pod's name, and that pod as its template.
type WorkloadBuilder[T runtime.Object] struct{ workload T }

// With applies any other change, such as an update strategy or a backoffLimit.
func (b *WorkloadBuilder[T]) With(change func(T)) *WorkloadBuilder[T] {
	change(b.workload)
	return b
}

// Obj returns a copy of the workload.
func (b *WorkloadBuilder[T]) Obj() T { return b.workload.DeepCopyObject().(T) }

// Objects implements Source.
func (b *WorkloadBuilder[T]) Objects() []runtime.Object { return []runtime.Object{b.Obj()} }

// Deployment starts a Deployment with the default rolling update strategy.
func (b *PodBuilder) Deployment(replicas int32) *WorkloadBuilder[*appsv1.Deployment] {
	return &WorkloadBuilder[*appsv1.Deployment]{&appsv1.Deployment{
		Namespace: b.pod.Namespace, Name: b.pod.Name,
		Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: newSelector(WorkloadLabel, b.pod.Name), Template: b.buildTemplate()},
	}}
}

// StatefulSet starts a StatefulSet with the default pod management policy, OrderedReady.
func (b *PodBuilder) StatefulSet(replicas int32) *WorkloadBuilder[*appsv1.StatefulSet] {
	return &WorkloadBuilder[*appsv1.StatefulSet]{&appsv1.StatefulSet{
		Namespace: b.pod.Namespace, Name: b.pod.Name,
		Spec: appsv1.StatefulSetSpec{Replicas: &replicas, Selector: newSelector(WorkloadLabel, b.pod.Name), Template: b.buildTemplate()},
	}}
}

// DaemonSet starts a DaemonSet with the default update strategy, one node at a time.
func (b *PodBuilder) DaemonSet() *WorkloadBuilder[*appsv1.DaemonSet] {
	return &WorkloadBuilder[*appsv1.DaemonSet]{&appsv1.DaemonSet{
		Namespace: b.pod.Namespace, Name: b.pod.Name,
		Spec: appsv1.DaemonSetSpec{Selector: newSelector(WorkloadLabel, b.pod.Name), Template: b.buildTemplate()},
	}}
}

// Job starts a Job. Its pods have restartPolicy Never unless the pod sets one.
func (b *PodBuilder) Job(parallelism, completions int32) *WorkloadBuilder[*batchv1.Job] {
	template := b.buildTemplate()
	if template.Spec.RestartPolicy == "" {
		template.Spec.RestartPolicy = v1.RestartPolicyNever
	}
	return &WorkloadBuilder[*batchv1.Job]{&batchv1.Job{
		Namespace: b.pod.Namespace, Name: b.pod.Name,
		Spec: batchv1.JobSpec{Parallelism: &parallelism, Completions: &completions, Template: template},
	}}
}

func (b *PodBuilder) buildTemplate() v1.PodTemplateSpec {
	pod := b.Copy(b.pod.Name).Label(WorkloadLabel, b.pod.Name).Obj()
	return v1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations},
		Spec:       pod.Spec,
	}
}

// GetPodTemplate returns the pod template of a workload, or nil if obj is of another kind.
func GetPodTemplate(obj runtime.Object) *v1.PodTemplateSpec {
	switch obj := obj.(type) {
	case *appsv1.ReplicaSet:
		return &obj.Spec.Template
	case *appsv1.Deployment:
		return &obj.Spec.Template
	case *appsv1.StatefulSet:
		return &obj.Spec.Template
	case *appsv1.DaemonSet:
		return &obj.Spec.Template
	case *batchv1.Job:
		return &obj.Spec.Template
	default:
		return nil
	}
}
