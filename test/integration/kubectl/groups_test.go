package kubectl

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// expectChoice offers one of three members on the node "members", or two new pods on the node "standalone".
// The cluster, its snapshot and the scheduler must all choose expectedNode.
func expectChoice(t *testing.T, c *clustertest.Cluster, expectedNode string) {
	t.Helper()
	c.GrantOptionalPermissions()
	c.Create(builders.Node("standalone"), builders.Pod("small").RunsToCompletion().CPU("2").On("standalone").Times(2))
	c.Create(builders.Pod("preemptor").Priority(1000).CPU("4"))

	plugin := newPlugin(t, c, c.AdminConfig())
	for _, args := range [][]string{nil, {"--snapshot", plugin.writeFile(plugin.run("snapshot"))}} {
		var explained explanation
		plugin.runJSON(&explained, append([]string{"explain", "preemptor"}, args...)...)
		require.Equal(t, expectedNode, explained.Node, "explain %v", args)
	}
	c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("preemptor", controlplane.RunningOn(expectedNode))
}

func TestJobThatAnEvictionFailsIsAGroup(t *testing.T) {
	t.Parallel()
	ignoreDisruptions := &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
		Action:          batchv1.PodFailurePolicyActionIgnore,
		OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: v1.DisruptionTarget, Status: v1.ConditionTrue}},
	}}}
	for name, tc := range map[string]struct {
		backoffLimit int32
		policy       *batchv1.PodFailurePolicy
		expectedNode string
	}{
		"backoffLimit 0":          {0, nil, "standalone"},
		"backoffLimit 1":          {1, nil, "members"},
		"disruptions are ignored": {0, ignoreDisruptions, "members"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clustertest.Start(t)
			c.StartWorkloadControllers()
			c.Create(builders.Node("members").CPU("12"), builders.Pod("job").CPU("4").On("members").Job(3, 3).With(func(job *batchv1.Job) {
				job.Spec.BackoffLimit, job.Spec.PodFailurePolicy = &tc.backoffLimit, tc.policy
			}))
			c.WaitForPods(3, builders.WorkloadLabel, "job", controlplane.Running())
			expectChoice(t, c, tc.expectedNode)
		})
	}
}

func TestMembersAboveMinMemberCostSingly(t *testing.T) {
	t.Parallel()
	for minMember, expectedNode := range map[int64]string{2: "members", 3: "standalone"} {
		t.Run(fmt.Sprint("minMember ", minMember), func(t *testing.T) {
			t.Parallel()
			c := clustertest.Start(t)
			c.InstallCoscheduling()
			group := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"minMember": minMember}}}
			group.SetGroupVersionKind(coscheduling.SchemeGroupVersion.WithKind("PodGroup"))
			group.SetNamespace("default")
			group.SetName("group")
			c.Create(builders.Of(group), builders.Node("members").CPU("12"),
				builders.Pod("member").OwnedBy("StatefulSet", "group").Label(coscheduling.PodGroupLabel, "group").CPU("4").On("members").Times(3))
			expectChoice(t, c, expectedNode)
		})
	}
}
