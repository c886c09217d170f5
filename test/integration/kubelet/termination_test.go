//go:build linux

package kubelet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

const evictionReason = "EvictionByEvictionAPI"

// The scheduler's informer excludes terminal pods, so a finalizer does not keep a stopped pod in its cache.
func TestStoppedPodIsTerminalBeforeDeletion(t *testing.T) {
	runOnBothKubelets(t, builders.Node("node"), func(f *fixture) {
		f.expectAdmitted(builders.Pod("with-finalizer").CPU("2").With(addFinalizer))
		f.expectAdmitted(builders.Pod("without-finalizer").CPU("2"))
		f.deletePod("with-finalizer", metav1.DeleteOptions{})
		f.deletePod("without-finalizer", metav1.DeleteOptions{})

		f.expectExited(f.waitUntilTerminal("with-finalizer"), v1.PodFailed, builders.SIGTERMExitCode)
		f.waitForPod("without-finalizer", controlplane.Gone())
		f.expectAdmitted(builders.Pod("next").CPU("4"))
	})
}

// This is why the scheduler does not overwrite the reason after an eviction.
func TestKubeletRestoresDisruptionTargetFromDeletion(t *testing.T) {
	runOnBothKubelets(t, builders.Node("node"), func(f *fixture) {
		pods := sharedCluster.Client.CoreV1().Pods(f.name)
		f.expectAdmitted(builders.Pod("victim").StopsAfter(3 * time.Second).With(addFinalizer))
		require.NoError(f.T, pods.EvictV1(f.Context(), &policyv1.Eviction{Namespace: f.name, Name: "victim"}))

		patch := `{"status":{"conditions":[{"type":"DisruptionTarget","reason":"PreemptionByScheduler"}]}}`
		patched, err := pods.Patch(f.Context(), "victim", types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
		require.NoError(f.T, err)
		if patched.Status.Phase != v1.PodRunning {
			f.Fatalf("victim was %s at the time of the patch, expected Running", patched.Status.Phase)
		}
		expectDisruptionReason(f.T, patched, v1.PodReasonPreemptionByScheduler)
		expectDisruptionReason(f.T, f.waitUntilTerminal("victim"), evictionReason)
	})
}
