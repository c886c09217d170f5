package hold

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"
)

// ErrAltered marks a placeholder that admission has made unusable.
var ErrAltered = errors.New("admission altered the placeholder")

// NewPlaceholder returns the pod that reserves preemptor's requests against the named scheduler.
// It copies no name, label or annotation: they are a tenant's, and other controllers act on them.
func NewPlaceholder(preemptor *v1.Pod, namespace, schedulerName string, expires time.Time) *v1.Pod {
	requests := resourcehelper.PodRequests(preemptor, resourcehelper.PodResourcesOptions{})
	return &v1.Pod{
		Name: fmt.Sprintf("hold-%s-%s", preemptor.UID, hashSchedulerName(schedulerName)), Namespace: namespace,
		Labels:      map[string]string{Key: "true", preemptorLabel: string(preemptor.UID)},
		Annotations: map[string]string{expiresAnnotation: expires.UTC().Format(time.RFC3339)},
		Spec: v1.PodSpec{
			SchedulerName:                schedulerName,
			SchedulingGates:              []v1.PodSchedulingGate{{Name: Key}},
			PriorityClassName:            preemptor.Spec.PriorityClassName,
			Priority:                     preemptor.Spec.Priority,
			AutomountServiceAccountToken: new(false),
			SecurityContext:              &v1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &v1.SeccompProfile{Type: v1.SeccompProfileTypeRuntimeDefault}},
			Containers: []v1.Container{{
				Name: "hold", Image: "placeholder.invalid/never-pulled:1",
				// Extended resources and huge pages need equal limits.
				Resources:       v1.ResourceRequirements{Requests: requests, Limits: requests},
				SecurityContext: &v1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &v1.Capabilities{Drop: []v1.Capability{"ALL"}}},
			}},
		},
	}
}

// WithConstraints returns a copy of placeholder with preemptor's host ports and required
// anti-affinity, which an admission policy may deny. It returns nil if preemptor has neither.
func WithConstraints(placeholder, preemptor *v1.Pod) *v1.Pod {
	ports, terms := schedutil.GetHostPorts(preemptor), fwk.GetPodAntiAffinityTerms(preemptor.Spec.Affinity)
	if len(ports)+len(terms) == 0 {
		return nil
	}
	pod := placeholder.DeepCopy()
	container := &pod.Spec.Containers[0]
	for _, port := range ports {
		container.Ports = append(container.Ports, v1.ContainerPort{ContainerPort: port.HostPort, HostPort: port.HostPort, HostIP: port.HostIP, Protocol: port.Protocol})
	}
	var required []v1.PodAffinityTerm
	for _, term := range terms {
		// The API server has merged the label keys into the selector already.
		term.MatchLabelKeys, term.MismatchLabelKeys = nil, nil
		if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
			term.Namespaces = []string{preemptor.Namespace}
		}
		required = append(required, term)
	}
	if required != nil {
		pod.Spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	}
	return pod
}

// CheckAdmitted compares a stored placeholder with the submitted one. Altered requests
// are no error: a hold of about the right size still prevents a second round.
func CheckAdmitted(stored, submitted *v1.Pod) (requestsAltered bool, _ error) {
	h, gated := Parse(stored)
	var field string
	switch {
	case !gated:
		field = "spec.schedulingGates"
	case string(h.Preemptor) != submitted.Labels[preemptorLabel]:
		field = "metadata.labels"
	case stored.Spec.SchedulerName != submitted.Spec.SchedulerName:
		field = "spec.schedulerName"
	case corev1helpers.PodPriority(stored) != corev1helpers.PodPriority(submitted):
		field = "spec.priority"
	case len(stored.Finalizers) > 0:
		// The hold would outlast its deletion.
		field = "metadata.finalizers"
	default:
		options := resourcehelper.PodResourcesOptions{}
		return !equality.Semantic.DeepEqual(resourcehelper.PodRequests(stored, options), resourcehelper.PodRequests(submitted, options)), nil
	}
	return false, fmt.Errorf("%w's %s", ErrAltered, field)
}

// Delete deletes a placeholder. It first clears the nomination of one that a finalizer would keep, since that still counts.
func Delete(ctx context.Context, client corev1client.PodsGetter, pod *v1.Pod) error {
	pods := client.Pods(pod.Namespace)
	if len(pod.Finalizers) > 0 && pod.Status.NominatedNodeName != "" {
		if _, err := pods.Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"status":{"nominatedNodeName":null}}`), metav1.PatchOptions{}, "status"); err != nil {
			return err
		}
	}
	return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
}

// NewStatusPatch returns the merge patch that nominates a placeholder. It changes the pod
// each time: before 1.37, a scheduler that restarts sees a gated pod's nomination only in an update.
func NewStatusPatch(node string, expires, now time.Time) []byte {
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"annotations": map[string]string{
			expiresAnnotation: expires.UTC().Format(time.RFC3339), renewedAnnotation: now.UTC().Format(time.RFC3339),
		}},
		"status": map[string]any{"nominatedNodeName": node},
	})
	utilruntime.Must(err)
	return patch
}

// hashSchedulerName is too long for a tenant to find a name with the hash of another, and keeps a placeholder's name a DNS label.
func hashSchedulerName(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:10])
}
