package scheduler

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	psaapi "k8s.io/pod-security-admission/api"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

const notHoldingMessage = "Not holding capacity"

// preemptThreeTimes runs three plans, one after another, that each need a hold.
func preemptThreeTimes(c *clustertest.Cluster) {
	for i := range 3 {
		name := fmt.Sprint("preemptor-", i)
		c.Create(newFullNode(name, newLowPriorityPod(name+"-victim").Scheduler(otherSchedulerName)), newHighPriorityPod(name).PinnedTo(name))
		c.WaitForPod(name, controlplane.Running())
	}
}

func TestDeniedPlaceholderIsReportedOnceAndFailsNoPlan(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		namespace string
		fault     faultproxy.Fault
	}{
		"a missing namespace": {namespace: "missing"},
		"a webhook":           {config.DefaultHoldNamespace, faultproxy.Fault{Status: http.StatusForbidden}},
	} {
		t.Run(name, func(t *testing.T) {
			c := acquireCluster(t)
			s, proxy := startBehindProxy(c, withArgs("holdNamespace: "+tc.namespace))
			proxy.Inject(placesHold, tc.fault)
			preemptThreeTimes(c)
			s.WaitForMetric(1, "rescheduler_holds_total", "event", "skipped")
			expectMetric(t, s, 0, "rescheduler_failed_plans_total")
			require.Equal(t, 1, strings.Count(s.Log(), notHoldingMessage))
		})
	}
}

func TestUnavailableAdmissionDelaysOnlyTheFirstPlan(t *testing.T) {
	c := acquireCluster(t)
	s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
	removeFault := proxy.Inject(placesHold, faultproxy.Fault{Status: http.StatusInternalServerError})
	preemptThreeTimes(c)
	expectMetric(t, s, 3, "rescheduler_failed_plans_total", "step", "hold")
	require.Equal(t, 1, strings.Count(s.Log(), notHoldingMessage))

	removeFault()
	c.Create(newFullNode("node", newLowPriorityPod("victim").Scheduler(otherSchedulerName).NeverStops()), newHighPriorityPod("preemptor"))
	waitForHolds(t, c, 1)
}

func TestDefaultRolePreemptsWithoutAHold(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	s, proxy := startBehindProxy(c, controlplane.SchedulerOptions{})
	preemptThreeTimes(c)
	require.Equal(t, 1, strings.Count(s.Log(), notHoldingMessage))
	require.Empty(t, proxy.Requests(placesHold))
}

func TestPlaceholderOmitsAHostPortThatPodSecurityDenies(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Create(builders.Of(&v1.Namespace{Name: config.DefaultHoldNamespace, Labels: map[string]string{psaapi.EnforceLevelLabel: string(psaapi.LevelRestricted)}}))
	c.GrantOptionalPermissions()
	h := holdNode(t, c, newHeldPreemptor().HostPort(80))
	require.Empty(t, h.placeholder.Spec.Containers[0].Ports)
	h.second.WaitForLog("without the preemptor's host ports")
	h.finish()
}

func TestPlaceholderThatALimitRangeAltersIsKeptAndReportedOnce(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.GrantOptionalPermissions()
	c.Create(builders.Of(&v1.LimitRange{Name: "defaults", Namespace: config.DefaultHoldNamespace, Spec: v1.LimitRangeSpec{Limits: []v1.LimitRangeItem{{
		Type: v1.LimitTypeContainer, Default: v1.ResourceList{v1.ResourceEphemeralStorage: resource.MustParse("1Mi")},
	}}}}))
	s := c.StartScheduler(controlplane.SchedulerOptions{})
	preemptThreeTimes(c)
	expectMetric(t, s, 3, "rescheduler_holds_total", "event", "placed")
	expectMetric(t, s, 0, "rescheduler_holds_total", "event", "skipped")
	require.Equal(t, 1, strings.Count(s.Log(), "A hold is not the size of its preemptor"))
}
