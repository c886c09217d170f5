package manifests

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestChartRunsBesideTheDefaultScheduler(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	r := install(t, c, "")
	c.StartScheduler(controlplane.SchedulerOptions{Binary: controlplane.Stock, Flags: []string{"--leader-elect=true"}})
	leader := r.startReplica(r.account)
	leader.WaitForMetric(1, "leader_election_master_status", "name", "kube-scheduler")
	standby := r.startReplica(r.account)

	t.Log("The pod passes restricted pod security, and its probes succeed on a standby too.")
	pod := &v1.Pod{ObjectMeta: r.pod.ObjectMeta, Spec: r.pod.Spec}
	pod.Name = "replica"
	_, err := c.Client.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	require.NoError(t, err)
	container := pod.Spec.Containers[0]
	for _, probe := range []*v1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		_, err := standby.Get(t.Context(), probe.HTTPGet.Path)
		require.NoError(t, err)
		if port := container.Ports[0]; port.Name != probe.HTTPGet.Port.StrVal || port.ContainerPort != schedulerconfig.DefaultKubeSchedulerPort {
			t.Errorf("the probe of %s is not on the scheduler's port", probe.HTTPGet.Path)
		}
	}

	t.Log("Each scheduler serves its own pods, and the standby takes over.")
	c.Create(builders.Node("node").CPU("2"), builders.Pod("foreign").CPU("2"))
	c.WaitForPod("foreign", controlplane.Running())
	leader.Stop()
	c.Create(builders.Pod("own").CPU("2").Priority(100).Scheduler("rescheduler"))
	c.WaitForPod("own", controlplane.Running())
	c.ExpectEvicted("foreign")
	standby.WaitForMetric(1, "rescheduler_holds_total", "event", "released")

	t.Log("Uninstalling removes the permissions.")
	standby.Stop()
	r.runHelm("", "uninstall", releaseName)
	c.Wait("the role to go", func(ctx context.Context) error {
		if _, err := c.Client.RbacV1().ClusterRoles().Get(ctx, releaseName, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the role still exists"), err)
		}
		return nil
	})
}

// getScrapeStatus asks for an endpoint that, unlike /metrics, the harness does not open to all.
func getScrapeStatus(t *testing.T, s *clustertest.Scheduler, as *rest.Config) int {
	t.Helper()
	return getEndpointStatus(t, s, as, "/metrics/slis")
}

func getEndpointStatus(t *testing.T, s *clustertest.Scheduler, as *rest.Config, path string) int {
	t.Helper()
	address := regexp.MustCompile(`Serving securely on (\S+)`).FindStringSubmatch(s.Log())
	if address == nil {
		t.Fatal("the scheduler did not log its address")
	}
	client, err := rest.HTTPClientFor(as)
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+address[1]+path, http.NoBody)
	require.NoError(t, err)
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}
