package snapshot

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// GetPodTemplate returns the pod template of a workload, or nil for another object.
func GetPodTemplate(obj Object) *v1.PodTemplateSpec {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Template
	case *appsv1.ReplicaSet:
		return &o.Spec.Template
	case *appsv1.StatefulSet:
		return &o.Spec.Template
	case *appsv1.DaemonSet:
		return &o.Spec.Template
	case *batchv1.Job:
		return &o.Spec.Template
	case *batchv1.CronJob:
		return &o.Spec.JobTemplate.Spec.Template
	case *v1.ReplicationController:
		return o.Spec.Template
	}
	return nil
}

// GetReplicasField points to the replicas of a workload that has them, or is nil.
// The field itself stays unset where the input leaves it out.
func GetReplicasField(obj Object) **int32 {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Replicas
	case *appsv1.ReplicaSet:
		return &o.Spec.Replicas
	case *appsv1.StatefulSet:
		return &o.Spec.Replicas
	case *v1.ReplicationController:
		return &o.Spec.Replicas
	}
	return nil
}

// ListOwnerChain describes a pod and then the workloads above it, which a dump may lack.
func ListOwnerChain(pod *v1.Pod) []string {
	in := " " + pod.Namespace + "/"
	names := []string{"Pod" + in + pod.Name}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		names = append(names, owner.Kind+in+owner.Name)
		if deployment, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok && owner.Kind == "ReplicaSet" {
			names = append(names, "Deployment"+in+deployment)
		}
	}
	return names
}

// CountMissingReplicas returns how many pods each workload lacks, keyed by one of its pods. It omits
// workloads that Apply added.
func (s *Cluster) CountMissingReplicas() map[*v1.Pod]int32 {
	desiredReplicas := map[string]int32{}
	for _, entries := range s.entries {
		for _, e := range entries {
			if replicas := GetReplicasField(e.Object); replicas != nil && !e.applied {
				desiredReplicas[Describe(e.Object)] = ptr.Deref(*replicas, 1)
			}
		}
	}
	missing, first := map[*v1.Pod]int32{}, map[string]*v1.Pod{}
	for _, pod := range s.All[*v1.Pod]() {
		for _, name := range slices.Backward(ListOwnerChain(pod)) {
			if replicas, known := desiredReplicas[name]; known && pod.DeletionTimestamp == nil {
				if first[name] == nil {
					first[name], missing[pod] = pod, replicas
				}
				missing[first[name]] = max(0, missing[first[name]]-1)
				break
			}
		}
	}
	return missing
}
