package kubectl

import (
	"testing"

	"github.com/stretchr/testify/require"

	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestPluginOnOtherVersions(t *testing.T) {
	pool.StopIdleClusters()
	clustertest.RunOnOtherVersions(t, func(t *testing.T, options controlplane.Options) {
		c := clustertest.StartWith(t, options)
		server := c.ReadServerVersion()
		c.Create(builders.Node("node"), builders.Pod("victim").CPU("4").On("node"), builders.Pod("preemptor").CPU("4").Priority(100))
		plugin := newPlugin(t, c, c.AdminConfig())
		saved := plugin.run("snapshot")
		expectText(t, saved, "serverVersion: v"+server.String())

		for _, input := range [][]string{nil, {"--snapshot", plugin.writeFile(saved)}} {
			var actual explanation
			plugin.runJSON(&actual, append([]string{"explain", "preemptor"}, input...)...)
			require.Equal(t, []string{"victim"}, actual.listVictimNames())
			expectText(t, plugin.run(append([]string{"check"}, input...)...), "Version skew: ok")
			_, err := plugin.tryRun(append([]string{"check", "--feature-gates=Unknown=true"}, input...)...)
			require.ErrorContains(t, err, "--feature-gates for Kubernetes "+kubeversion.ChooseEmulated(server).String())
		}
	})
}

func TestCheckNamesAFeatureGateWhoseAPIIsNotServed(t *testing.T) {
	_, plugin := acquireCluster(t)
	expectText(t, plugin.run("check", "--feature-gates=GenericWorkload=true"), "Version skew: 1 problem", "GenericWorkload needs podgroups")
}
