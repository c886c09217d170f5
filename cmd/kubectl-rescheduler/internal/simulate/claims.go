package simulate

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
	"k8s.io/utils/ptr"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

// createSupportingObjects creates what controllers and provisioners would before the
// workloads' pods can be scheduled.
func (m *manifest) createSupportingObjects(applied []snapshot.Entry) error {
	var created []snapshot.Entry
	for _, w := range m.workloads {
		for _, pod := range w.pods {
			if err := m.addClaims(w, pod); err != nil {
				return w.WrapError(err)
			}
		}
		for _, obj := range w.supporting {
			entry := snapshot.Entry{Object: obj, Source: w.Source}
			if err := snapshot.Prepare(obj, ""); err != nil {
				return entry.WrapError(err)
			}
			created = append(created, entry)
		}
	}
	m.cluster = m.cluster.Apply(created)
	m.provisionVolumes(slices.Concat(applied, created))
	return nil
}

// provisionVolumes binds the new claims among entries that the scheduler would not bind.
func (m *manifest) provisionVolumes(entries []snapshot.Entry) {
	var volumes []snapshot.Entry
	provisioned := sets.New[string]()
	for _, e := range entries {
		// Applying a claim that exists leaves the existing object in the cluster.
		claim, ok := e.Object.(*v1.PersistentVolumeClaim)
		if !ok || m.cluster.Find(claim) != e.Object || claim.Spec.VolumeName != "" {
			continue
		}
		m.setDefaultStorageClass(claim)
		if !m.waitsForFirstConsumer(claim) {
			volumes = append(volumes, snapshot.Entry{Object: bindNewVolume(claim), Source: e.Source})
			provisioned.Insert(claim.Namespace + "/" + claim.Name)
		}
	}
	m.addNote("New PersistentVolumeClaims whose StorageClass binds immediately, or is absent, are assumed to get volumes without node affinity: %s.", provisioned)
	m.cluster = m.cluster.Apply(volumes)
}

// addClaims makes the claims that a pod asks for by template.
func (m *manifest) addClaims(w *workload, pod *v1.Pod) error {
	ownedByPod := func(meta *metav1.ObjectMeta, name string) {
		meta.Namespace, meta.Name = pod.Namespace, name
		meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, snapshot.GetKind(pod).GroupVersionKind)}
	}
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].Ephemeral; source != nil && source.VolumeClaimTemplate != nil {
			claim := &v1.PersistentVolumeClaim{Spec: *source.VolumeClaimTemplate.Spec.DeepCopy()}
			ownedByPod(&claim.ObjectMeta, ephemeral.VolumeClaimName(pod, &pod.Spec.Volumes[i]))
			w.supporting = append(w.supporting, claim)
		}
	}
	pod.Status.ResourceClaimStatuses = nil
	for _, podClaim := range pod.Spec.ResourceClaims {
		if podClaim.ResourceClaimTemplateName == nil {
			continue
		}
		template := m.cluster.Get[*resourcev1.ResourceClaimTemplate](pod.Namespace, *podClaim.ResourceClaimTemplateName)
		if template == nil {
			return fmt.Errorf("ResourceClaimTemplate %q was not found; add it to the input", *podClaim.ResourceClaimTemplateName)
		}
		claim := &resourcev1.ResourceClaim{Spec: *template.Spec.Spec.DeepCopy()}
		ownedByPod(&claim.ObjectMeta, pod.Name+"-"+podClaim.Name)
		w.supporting = append(w.supporting, claim)
		pod.Status.ResourceClaimStatuses = append(pod.Status.ResourceClaimStatuses, v1.PodResourceClaimStatus{Name: podClaim.Name, ResourceClaimName: &claim.Name})
	}
	return nil
}

func (m *manifest) setDefaultStorageClass(claim *v1.PersistentVolumeClaim) {
	if volume.PersistentVolumeClaimHasClass(claim) {
		return
	}
	for _, class := range m.cluster.All[*storagev1.StorageClass]() {
		if volumeutil.IsDefaultAnnotation(class.ObjectMeta) {
			claim.Spec.StorageClassName = &class.Name
		}
	}
}

func (m *manifest) waitsForFirstConsumer(claim *v1.PersistentVolumeClaim) bool {
	class := m.cluster.Get[*storagev1.StorageClass]("", volume.GetPersistentVolumeClaimClass(claim))
	return class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

// bindNewVolume binds a claim to a new volume with no node affinity.
func bindNewVolume(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	claim.Spec.VolumeName = "new/" + claim.Namespace + "/" + claim.Name
	snapshot.MarkClaimBound(claim)
	return &v1.PersistentVolume{
		Name: claim.Spec.VolumeName, ResourceVersion: claim.ResourceVersion,
		Spec:   v1.PersistentVolumeSpec{ClaimRef: &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}},
		Status: v1.PersistentVolumeStatus{Phase: v1.VolumeBound},
	}
}
