//go:build linux

package kubelet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/kubelet/nodeshutdown"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

type admissionStep struct {
	pod *builders.PodBuilder
	// rejectionReason is "" if the pod is expected to run.
	rejectionReason string
}

func newCriticalPod(name string) *builders.PodBuilder {
	return builders.Pod(name).Priority(builders.ClusterCritical)
}

func newPressuredNode(conditionTypes ...v1.NodeConditionType) *builders.NodeBuilder {
	node := builders.Node("node")
	for _, conditionType := range conditionTypes {
		node.Condition(conditionType, v1.ConditionTrue)
	}
	return node
}

func TestAdmission(t *testing.T) {
	t.Parallel()
	onlyCriticalPodsRun := []admissionStep{
		{builders.Pod("burstable").CPU("1").Priority(1000), "Evicted"},
		{builders.Pod("tolerates-all-taints").Tolerate(""), "Evicted"},
		{newCriticalPod("critical"), ""},
	}
	for name, tc := range map[string]struct {
		node  *builders.NodeBuilder
		steps []admissionStep
	}{
		"resources": {builders.Node("node").MaxPods(2), []admissionStep{
			{builders.Pod("first").CPU("3"), ""},
			{builders.Pod("exceeds-cpu").CPU("2").Priority(1000), "OutOfcpu"},
			{builders.Pod("exceeds-memory").Memory("17Gi"), "OutOfmemory"},
			{builders.Pod("unadvertised-resource").CPU("1").Request("example.com/license", "1"), ""},
			{builders.Pod("exceeds-pod-count"), "OutOfpods"},
		}},
		"host ports and node selector": {builders.Node("node"), []admissionStep{
			{builders.Pod("first").HostPort(8080), ""},
			{builders.Pod("same-port").HostPort(8080), "NodePorts"},
			{newCriticalPod("critical").HostPort(8080), "NodePorts"},
			{builders.Pod("other-node").NodeSelector("disk", "ssd"), "NodeAffinity"},
		}},
		"taints": {builders.Node("node").Taint("no-execute", v1.TaintEffectNoExecute).Cordoned(), []admissionStep{
			{builders.Pod("no-toleration"), "TaintToleration"},
			{newCriticalPod("critical"), "TaintToleration"},
			{builders.Pod("tolerates-only-no-execute").Tolerate("no-execute"), ""},
		}},
		"DiskPressure":                    {newPressuredNode(v1.NodeDiskPressure), onlyCriticalPodsRun},
		"PIDPressure":                     {newPressuredNode(v1.NodePIDPressure), onlyCriticalPodsRun},
		"MemoryPressure and DiskPressure": {newPressuredNode(v1.NodeMemoryPressure, v1.NodeDiskPressure), onlyCriticalPodsRun},
		"MemoryPressure": {newPressuredNode(v1.NodeMemoryPressure), []admissionStep{
			{builders.Pod("best-effort"), "Evicted"},
			{builders.Pod("best-effort-with-toleration").Tolerate(v1.TaintNodeMemoryPressure), ""},
			{builders.Pod("burstable").CPU("1"), ""},
			{newCriticalPod("critical"), ""},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			runOnBothKubelets(t, tc.node, func(f *fixture) {
				for _, step := range tc.steps {
					if step.rejectionReason == "" {
						f.expectAdmitted(step.pod)
					} else {
						f.expectRejected(step.pod, step.rejectionReason)
					}
				}
			})
		})
	}
}

func TestTerminatingPodCountsUntilForceDeleted(t *testing.T) {
	runOnBothKubelets(t, builders.Node("node"), func(f *fixture) {
		f.expectAdmitted(builders.Pod("terminating").CPU("4").NeverStops())
		f.deletePod("terminating", metav1.DeleteOptions{})
		f.expectRejected(builders.Pod("before").CPU("1"), "OutOfcpu")

		f.deletePod("terminating", metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
		f.waitForPod("terminating", controlplane.Gone())
		f.expectAdmitted(builders.Pod("after").CPU("4"))
	})
}

func TestKubeletPreemptsForCriticalPod(t *testing.T) {
	runOnBothKubelets(t, builders.Node("node"), func(f *fixture) {
		// The kubelet selects victims by their requests, not by their priorities.
		f.expectAdmitted(builders.Pod("small").CPU("1").Priority(1))
		f.expectAdmitted(builders.Pod("large").CPU("3").Priority(1000))
		f.expectRejected(newCriticalPod("exceeds-capacity").CPU("5"), "UnexpectedAdmissionError")
		f.expectAdmitted(newCriticalPod("critical").CPU("3"))

		victim := f.waitUntilTerminal("large")
		if victim.Status.Reason != "Preempting" || victim.DeletionTimestamp != nil {
			f.Errorf("victim has reason %q and deletionTimestamp %v, expected Preempting and none", victim.Status.Reason, victim.DeletionTimestamp)
		}
		expectDisruptionReason(f.T, victim, v1.PodReasonTerminationByKubelet)
		f.waitForPod("small", controlplane.Running())
	})
}

// The real kubelet learns of a shutdown only from logind on the system D-Bus, so this test does not run on it.
func TestSimulatedKubeletRejectsPodsDuringShutdown(t *testing.T) {
	t.Parallel()
	f := newSimulatedFixture(t, builders.Node("node").ShuttingDown())
	f.expectRejected(newCriticalPod("critical"), nodeshutdown.NodeShutdownNotAdmittedReason)

	newSimulatedFixture(t, builders.Node("node").Ready(v1.ConditionFalse)).expectAdmitted(builders.Pod("on-not-ready-node"))
}

func TestSimulatedKubeletIgnoresNodeStateForPreboundPods(t *testing.T) {
	t.Parallel()
	f := newSimulatedFixture(t, newPressuredNode(v1.NodeDiskPressure).ShuttingDown().Taint("no-execute", v1.TaintEffectNoExecute))
	require.NoError(t, sharedCluster.Create(t.Context(), builders.Pod("fits").Namespace(f.name).CPU("4").On(f.name)))
	err := sharedCluster.Create(t.Context(), builders.Pod("exceeds-cpu").Namespace(f.name).CPU("1").On(f.name))
	if err == nil || !strings.Contains(err.Error(), "enough resource: cpu") {
		t.Errorf("Create returned %v, expected a rejection for insufficient CPU", err)
	}
}
