package scheduler

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func newProtectedClass(name, minimumPriority, seconds string) *schedulingv1.PriorityClass {
	return &schedulingv1.PriorityClass{Value: 1, Name: name, Annotations: map[string]string{
		policy.MinimumPriorityAnnotation: minimumPriority, policy.TolerationSecondsAnnotation: seconds,
	}}
}

func TestPriorityClassProtection(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.GrantOptionalPermissions()
	forever, hour, malformed := newProtectedClass("forever", "5000", "-1"), newProtectedClass("hour", "5000", "3600"), newProtectedClass("malformed", "5000", "an hour")
	c.Create(builders.Of(forever, hour, malformed), newFullNodes(3, newLowPriorityPod("forever").PriorityClass(forever)), newFullNode("malformed", newLowPriorityPod("malformed").PriorityClass(malformed)))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	preempt := func(node string, priority int32) string {
		c.Create(newHighPriorityPod("for-" + node).Priority(priority).PinnedTo(node))
		return "for-" + node
	}

	waiting := preempt("forever-0", 4999)
	c.WaitForPod(waiting, controlplane.Unschedulable("protected by their PriorityClass (forever)"))
	c.WaitForPod(preempt("forever-1", 5000), controlplane.Running())
	c.WaitForPod(preempt("forever-2", builders.ClusterCritical), controlplane.Running())
	c.WaitForPod(preempt("malformed", 1000), controlplane.Running())
	c.ExpectEvicted("forever-1", "forever-2", "malformed")

	patch := func(class, metadata string) {
		_, err := c.Client.SchedulingV1().PriorityClasses().Patch(t.Context(), class, types.MergePatchType, []byte(`{"metadata":`+metadata+`}`), metav1.PatchOptions{})
		require.NoError(t, err)
	}
	patch("malformed", `{"labels":{"touched":"yes"}}`)
	patch("forever", `{"annotations":null}`)
	c.WaitForPod(waiting, controlplane.Running())
	if reports := strings.Count(s.Log(), "malformed annotation"); reports != 1 {
		t.Errorf("the malformed class was reported %d times", reports)
	}

	end := time.Now().Add(5 * time.Second).Truncate(time.Second)
	c.Create(newFullNode("hour", newLowPriorityPod("hour").PriorityClass(hour).StartedAt(end.Add(-time.Hour))))
	c.WaitForPod(preempt("hour", 1000), controlplane.Running())
	evictions := c.Recorder.Evictions()
	if at := evictions[len(evictions)-1].Time; at.Before(end) {
		t.Errorf("evicted %v before its protection ended", end.Sub(at))
	}
}
