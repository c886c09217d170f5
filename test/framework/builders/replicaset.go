package builders

import (
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ReplicaSetLabel carries a ReplicaSet's name on each of its pods.
const ReplicaSetLabel = "replicaset"

// ReplicaSet returns a ReplicaSet with the pod's name and the pod as its template.
func (b *PodBuilder) ReplicaSet(replicas int32) Source {
	pod := b.Copy(b.pod.Name).Label(ReplicaSetLabel, b.pod.Name).Obj()
	return Of(&appsv1.ReplicaSet{
		Namespace: pod.Namespace, Name: pod.Name,
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &replicas,
			Selector: newSelector(ReplicaSetLabel, pod.Name),
			Template: v1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations},
				Spec:       pod.Spec,
			},
		},
	})
}
