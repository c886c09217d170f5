package manifests

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// Other versions need not use every permission, but must be denied none.
func TestChartRoleSufficesOnOtherVersions(t *testing.T) {
	clustertest.RunOnOtherVersions(t, func(t *testing.T, options controlplane.Options) {
		c, calls := startAudited(t, chartAccount, options)
		c.StartDisruptionController(0)
		r := install(t, c, "")
		c.Create(decodeWorkload(t, "testdata/volumes.yaml"))
		_, err := c.Client.CoreV1().PersistentVolumes().Patch(t.Context(), "existing", types.MergePatchType,
			[]byte(`{"status": {"phase": "Available"}}`), metav1.PatchOptions{}, "status")
		require.NoError(t, err)
		s := r.startReplica(r.account)

		c.Create(
			builders.Node("node").CPU("2"),
			builders.Pod("plain").CPU("1").On("node"),
			builders.Pod("covered").CPU("1").On("node").Label("app", "covered"),
			builders.PDB("available").Selects("app", "covered").MinAvailable(0),
			builders.Pod("preemptor").Scheduler("rescheduler").CPU("2").Priority(100),
			decodeWorkload(t, "testdata/devices.yaml"),
		)
		c.WaitForPod("preemptor", controlplane.Running())
		c.WaitForPod("claiming", isBound)
		c.ExpectEvicted("covered", "plain")
		s.WaitForMetric(1, "rescheduler_holds_total", "event", "released")
		calls.expectExactly(sets.New("create pods/eviction", "update persistentvolumes", "update resourceclaims/status.resource.k8s.io"))
		require.Zero(t, s.Metrics().Sum("rescheduler_missing_permission"))
	})
}
