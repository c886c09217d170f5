package builders

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
)

// StorageDriver is the CSI driver of every Volume.
const StorageDriver = "disks.example.com"

// Volume returns a claim in the default namespace and the volume that it is bound to.
func Volume(name string, mode v1.PersistentVolumeAccessMode) Source {
	modes := []v1.PersistentVolumeAccessMode{mode}
	size := v1.ResourceList{v1.ResourceStorage: resource.MustParse("1Gi")}
	return Group{
		Of(&v1.PersistentVolume{
			Name: name,
			Spec: v1.PersistentVolumeSpec{
				AccessModes: modes, Capacity: size,
				ClaimRef:               &v1.ObjectReference{Namespace: metav1.NamespaceDefault, Name: name},
				PersistentVolumeSource: v1.PersistentVolumeSource{CSI: &v1.CSIPersistentVolumeSource{Driver: StorageDriver, VolumeHandle: name}},
			},
		}),
		Of(&v1.PersistentVolumeClaim{
			Namespace: metav1.NamespaceDefault, Name: name, Annotations: map[string]string{volume.AnnBindCompleted: "yes"},
			Spec:   v1.PersistentVolumeClaimSpec{AccessModes: modes, VolumeName: name, Resources: v1.VolumeResourceRequirements{Requests: size}},
			Status: v1.PersistentVolumeClaimStatus{Phase: v1.ClaimBound},
		}),
	}
}

// Mounts gives the pod a Volume.
func (b *PodBuilder) Mounts(name string) *PodBuilder {
	b.pod.Spec.Volumes = append(b.pod.Spec.Volumes, v1.Volume{
		Name: name, PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name},
	})
	return b
}
