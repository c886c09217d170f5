package hold

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func TestStoredPlaceholderIsRead(t *testing.T) {
	pod := &v1.Pod{
		Labels:      map[string]string{"kube-rescheduler.dev/preemptor": "uid"},
		Annotations: map[string]string{"kube-rescheduler.dev/expires": "2027-01-02T03:04:05Z"},
		Spec:        v1.PodSpec{SchedulingGates: []v1.PodSchedulingGate{{Name: "kube-rescheduler.dev/hold"}}},
		Status:      v1.PodStatus{NominatedNodeName: "node"},
	}
	actual, ok := Parse(pod)
	require.True(t, ok)
	require.Equal(t, Hold{Node: "node", Preemptor: "uid", Expires: time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)}, actual)
}

func TestPlaceholderShowsNoTenantNames(t *testing.T) {
	preemptor := builders.Pod("secret-name").Namespace("secret-namespace").Label("secret-label", "a").Annotation("secret-annotation", "a").CPU("1").Obj()
	preemptor.UID, preemptor.Spec.Containers[0].Name, preemptor.Spec.Containers[0].Image = "uid", "secret-container", "secret-image"
	require.NotContains(t, NewPlaceholder(preemptor, "holds", "other", time.Now()).String(), "secret")
}

func TestCheckAdmittedNamesTheAlteredField(t *testing.T) {
	submitted := NewPlaceholder(builders.Pod("preemptor").Priority(10).Obj(), "holds", "other", time.Now())
	for field, alter := range map[string]func(*v1.Pod){
		"spec.schedulingGates": func(pod *v1.Pod) { pod.Spec.SchedulingGates = nil },
		"spec.schedulerName":   func(pod *v1.Pod) { pod.Spec.SchedulerName = "third" },
		"spec.priority":        func(pod *v1.Pod) { pod.Spec.Priority = new(int32(11)) },
		"metadata.labels":      func(pod *v1.Pod) { pod.Labels = nil },
		"metadata.finalizers":  func(pod *v1.Pod) { pod.Finalizers = []string{"example.com/managed"} },
	} {
		stored := submitted.DeepCopy()
		alter(stored)
		_, err := CheckAdmitted(stored, submitted)
		require.ErrorIs(t, err, ErrAltered)
		require.ErrorContains(t, err, field)
	}
}
