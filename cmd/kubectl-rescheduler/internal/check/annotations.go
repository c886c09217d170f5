package check

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

// obsoleteAnnotations pairs each annotation with the field that replaced it.
var obsoleteAnnotations = []struct{ annotation, field string }{
	{"scheduler.alpha.kubernetes.io/critical-pod", "priorityClassName: system-cluster-critical (or system-node-critical)"},
	{"scheduler.alpha.kubernetes.io/tolerations", "tolerations"},
	{"scheduler.alpha.kubernetes.io/taints", "taints"},
}

// findObsoleteAnnotations reports a workload once, and not for each of its pods.
func findObsoleteAnnotations(s *snapshot.Cluster) (findings []report.Finding) {
	reported := sets.New[types.UID]()
	for _, kind := range snapshot.Kinds {
		for _, obj := range s.Objects(kind) {
			annotations, spec := obj.GetAnnotations(), "spec"
			template := snapshot.GetPodTemplate(obj)
			if template != nil {
				annotations, spec = template.Annotations, "spec.template.spec"
			}
			if kind.Kind == "CronJob" {
				spec = "spec.jobTemplate." + spec
			}
			found := matchObsoleteAnnotations(annotations, obj, spec)
			if template != nil && len(found) == 0 {
				found = matchObsoleteAnnotations(obj.GetAnnotations(), obj, spec)
			}
			if len(found) == 0 {
				continue
			}
			reported.Insert(obj.GetUID())
			// Kinds lists owners before their dependents. A controlled ReplicaSet may be an old revision.
			if owner := metav1.GetControllerOfNoCopy(obj); owner == nil || !reported.Has(owner.UID) && kind.Kind != "ReplicaSet" {
				findings = append(findings, found...)
			}
		}
	}
	return findings
}

func findInvalidCheckpoints(s *snapshot.Cluster) (findings []report.Finding) {
	for _, pod := range s.All[*v1.Pod]() {
		if err := policy.CheckCheckpoint(pod, s.Now); err != nil {
			findings = append(findings, report.Finding{
				Object:  snapshot.Describe(pod),
				Problem: err.Error() + ", so its lost running time is counted from its start.",
				Remedy:  "Write the time of the last checkpoint as `date -u +%Y-%m-%dT%H:%M:%SZ` prints it.",
			})
		}
	}
	return findings
}

func matchObsoleteAnnotations(annotations map[string]string, obj snapshot.Object, spec string) (findings []report.Finding) {
	for _, obsolete := range obsoleteAnnotations {
		if _, ok := annotations[obsolete.annotation]; ok {
			findings = append(findings, report.Finding{
				Object:  snapshot.Describe(obj),
				Problem: fmt.Sprintf("the annotation %s has no effect.", obsolete.annotation),
				Remedy:  fmt.Sprintf("Write %s.%s instead.", spec, obsolete.field),
			})
		}
	}
	return findings
}
