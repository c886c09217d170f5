package snapshot

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/workload"
)

// keptAnnotations begin the keys that scheduling or the check command reads.
// Any other annotation may hold anything.
var keptAnnotations = append([]string{
	policy.CheckpointAnnotation,
	policy.SafeToEvictAnnotation,
	policy.DoNotDisruptAnnotation,
	v1.PodDeletionCost,
	workload.MinAvailableAnnotation,
	// Kueue's, Volcano's and KAI's, which podGroupKeys may name.
	"kueue.x-k8s.io/workload",
	"scheduling.k8s.io/group-name",
	"pod-group-name",
	v1.MirrorPodAnnotationKey,
	"kube-rescheduler.dev/expires",
	"preemption-toleration.scheduling.x-k8s.io/",
	"pv.kubernetes.io/",
	"resource.kubernetes.io/",
	"scheduler.alpha.kubernetes.io/",
	"storage.alpha.kubernetes.io/",
	"storageclass.beta.kubernetes.io/",
	"storageclass.kubernetes.io/",
	"volume.beta.kubernetes.io/",
	"volume.kubernetes.io/",
}, config.ListDefaultPodGroupKeys()...)

// redact drops the fields that may hold a secret, none of which scheduling reads. It is applied to all
// input, so a snapshot gives the same results as its cluster.
func redact(obj Object) {
	obj.SetManagedFields(nil)
	redactAnnotations(obj.GetAnnotations())
	if template := GetPodTemplate(obj); template != nil {
		redactAnnotations(template.Annotations)
		redactPodSpec(&template.Spec)
	}
	switch o := obj.(type) {
	case *v1.Pod:
		redactPodSpec(&o.Spec)
		redactPodStatus(o)
	case *appsv1.Deployment:
		o.Status.Conditions = nil
	case *appsv1.ReplicaSet:
		o.Status.Conditions = nil
	case *v1.ReplicationController:
		o.Status.Conditions = nil
	case *appsv1.DaemonSet:
		o.Status.Conditions = nil
	case *batchv1.Job:
		o.Status.Conditions = nil
	case *batchv1.CronJob:
		redactAnnotations(o.Spec.JobTemplate.Annotations)
	case *appsv1.StatefulSet:
		o.Status.Conditions = nil
		for i := range o.Spec.VolumeClaimTemplates {
			redactAnnotations(o.Spec.VolumeClaimTemplates[i].Annotations)
		}
	case *v1.PersistentVolume:
		if o.Spec.CSI != nil {
			o.Spec.CSI.VolumeAttributes = nil
		}
		if o.Spec.FlexVolume != nil {
			o.Spec.FlexVolume.Options = nil
		}
		o.Spec.MountOptions = nil
	case *storagev1.StorageClass:
		o.Parameters, o.MountOptions = nil, nil
	case *storagev1.VolumeAttachment:
		o.Status = storagev1.VolumeAttachmentStatus{Attached: o.Status.Attached}
		o.Spec.Source.InlineVolumeSpec = nil
	case *resourcev1.DeviceClass:
		o.Spec.Config = nil
	case *resourcev1.ResourceClaimTemplate:
		redactAnnotations(o.Spec.Annotations)
		o.Spec.Spec.Devices.Config = nil
	case *resourcev1.ResourceClaim:
		o.Spec.Devices.Config = nil
		if o.Status.Allocation != nil {
			o.Status.Allocation.Devices.Config = nil
		}
		for i := range o.Status.Devices {
			o.Status.Devices[i].Data = nil
		}
	}
}

func redactAnnotations(annotations map[string]string) {
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !isAnnotationKept(key) })
}

func isAnnotationKept(key string) bool {
	return slices.ContainsFunc(keptAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// ListUnavailableKeys returns the keys that no pod has as a label, and that are redacted as annotations.
func (s *Cluster) ListUnavailableKeys(keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return isAnnotationKept(key) || slices.ContainsFunc(s.All[*v1.Pod](), func(pod *v1.Pod) bool { return pod.Labels[key] != "" })
	})
}

func redactPodSpec(spec *v1.PodSpec) {
	spec.EphemeralContainers, spec.ImagePullSecrets = nil, nil
	for _, containers := range [][]v1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			c.Command, c.Args, c.Env, c.EnvFrom = nil, nil, nil, nil
			c.Lifecycle, c.LivenessProbe, c.ReadinessProbe, c.StartupProbe = nil, nil, nil, nil
		}
	}
	for i := range spec.Volumes {
		switch volume := &spec.Volumes[i]; {
		case volume.CSI != nil:
			volume.CSI.VolumeAttributes = nil
		case volume.FlexVolume != nil:
			volume.FlexVolume.Options = nil
		case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
			redactAnnotations(volume.Ephemeral.VolumeClaimTemplate.Annotations)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.PodCertificate != nil {
					source.PodCertificate.UserAnnotations = nil
				}
			}
		case volume.GitRepo != nil: //nolint:staticcheck // Its URL may hold a token.
			volume.VolumeSource = v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}
		}
	}
}

// redactPodStatus drops messages, which may quote a command or its last output. A pod
// with a preemption record keeps whether it was rejected and when its containers stopped.
func redactPodStatus(pod *v1.Pod) {
	status, isPreemptor := &pod.Status, hasRecord(pod)
	rejected := strings.HasPrefix(status.Message, history.RejectionPrefix)
	status.EphemeralContainerStatuses, status.Message = nil, ""
	if isPreemptor && rejected {
		status.Message = history.RejectionPrefix
	}
	for i := range status.Conditions {
		if c := &status.Conditions[i]; c.Type != history.ConditionType {
			c.Message = ""
		}
	}
	for _, statuses := range [][]v1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i, c := range statuses {
			statuses[i] = v1.ContainerStatus{Name: c.Name, Ready: c.Ready, Resources: c.Resources, AllocatedResources: c.AllocatedResources}
			if terminated := c.State.Terminated; isPreemptor && terminated != nil {
				statuses[i].State.Terminated = &v1.ContainerStateTerminated{ExitCode: terminated.ExitCode, FinishedAt: terminated.FinishedAt}
			}
		}
	}
}
