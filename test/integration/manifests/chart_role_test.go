package manifests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

// listFirst makes a replica fill its caches as it must where the API server cannot stream lists.
const listFirst = "--feature-gates=WatchListClient=false"

// The scheduler is driven through every path that calls the API server, those that
// follow an error included. Its calls must be just what the roles grant.
func TestChartRoleIsExact(t *testing.T) {
	t.Parallel()
	c, calls := startAudited(t, chartAccount, controlplane.Options{})
	c.StartDisruptionController(0)
	c.InstallCoscheduling()
	r := install(t, c, "")
	c.Create(decodeWorkload(t, "testdata/volumes.yaml"))
	_, err := c.Client.CoreV1().PersistentVolumes().Patch(t.Context(), "existing", types.MergePatchType,
		[]byte(`{"status": {"phase": "Available"}}`), metav1.PatchOptions{}, "status")
	require.NoError(t, err)

	proxy, err := faultproxy.Start(r.account)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	failOnce := faultproxy.Fault{Times: 1, Status: http.StatusConflict}
	proxy.Inject(faultproxy.MatchRequest("create", "pods/binding").Named("conflicting"), faultproxy.Fault{Times: 3, Status: http.StatusConflict})
	proxy.Inject(faultproxy.MatchRequest("create", "pods/binding").Named("claiming"), failOnce)
	proxy.Inject(faultproxy.MatchRequest("create", "pods/binding").Named("requesting"), failOnce)
	proxy.Inject(faultproxy.MatchRequest("update", "resourceclaims"), failOnce)
	proxy.Inject(faultproxy.MatchRequest("delete", "pods"), faultproxy.Fault{Times: 1, Status: http.StatusInternalServerError, Forward: true})
	leader := r.startReplica(proxy.Connection(), listFirst)

	template := builders.Pod("").Scheduler("rescheduler")
	c.Create(
		builders.Node("node").CPU("2"),
		builders.Pod("plain").CPU("1").On("node"),
		builders.Pod("covered").CPU("1").On("node").Label("app", "covered"),
		builders.PDB("available").Selects("app", "covered").MinAvailable(0),
		template.Copy("preemptor").CPU("2").Priority(100),
		template.Copy("conflicting"),
		decodeWorkload(t, "testdata/devices.yaml"),
	)
	if actual := getScrapeStatus(t, leader, c.AdminConfig()); actual != http.StatusOK {
		t.Errorf("an administrator's scrape returned status %d", actual)
	}
	if actual := getScrapeStatus(t, leader, rest.AnonymousClientConfig(c.AdminConfig())); actual != http.StatusForbidden {
		t.Errorf("an anonymous scrape returned status %d", actual)
	}

	calls.expectExactly(r.listPermissions())
	for _, name := range []string{"preemptor", "conflicting", "claiming", "requesting"} {
		c.WaitForPod(name, isBound)
	}
	calls.expectExactly(r.listPermissions())
	if missing := leader.Metrics().Sum("rescheduler_missing_permission"); missing != 0 {
		t.Errorf("the plugin reports %v missing permissions", missing)
	}
}

func TestChartRoleFollowsFeatureGates(t *testing.T) {
	const gates = "featureGates: {GenericWorkload: true, CompositePodGroup: true, TopologyAwareWorkloadScheduling: true}"
	c, calls := startAudited(t, chartAccount, controlplane.Options{
		FeatureGates:   map[string]bool{"GenericWorkload": true, "CompositePodGroup": true, "TopologyAwareWorkloadScheduling": true},
		APIServerFlags: []string{"--runtime-config=scheduling.k8s.io/v1beta1=true,scheduling.k8s.io/v1alpha3=true"},
	})
	r := install(t, c, gates)
	r.startReplica(r.account, listFirst)
	c.Create(builders.Node("node"), decodeWorkload(t, "testdata/podgroup.yaml"))
	c.WaitForPod("member", isBound)

	plain, err := runHelm(t, imageValues, "template", chart)
	require.NoError(t, err)
	calls.expectExactly(r.listPermissions().Difference(decode(t, plain).listPermissions()))
}

var isBound = controlplane.PodIs("bound", func(pod *v1.Pod) bool { return pod.Spec.NodeName != "" })

func decodeWorkload(t *testing.T, file string) builders.Source {
	t.Helper()
	return builders.Of(decode(t, readFile(t, "test/integration/manifests/"+file))...)
}
