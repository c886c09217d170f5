package manifests

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// Each example runs under kubeadm's flags, and meets a pod whose only possible
// victim is under an exhausted PDB.
func TestExamples(t *testing.T) {
	t.Parallel()
	// outcomes maps a scheduler name to what becomes of the pod.
	type outcomes map[string]controlplane.PodCondition
	waits := controlplane.Unschedulable("PodDisruptionBudget allows too few evictions")
	examples := map[string]struct {
		expected outcomes
		metric   string
	}{
		"defaults.yaml":            {outcomes{"default-scheduler": waits}, "rescheduler_refusals_total"},
		"observe.yaml":             {outcomes{"default-scheduler": controlplane.Running()}, "rescheduler_observed_plans_total"},
		"best-effort-budgets.yaml": {outcomes{"default-scheduler": controlplane.Running()}, "rescheduler_budget_overrides_total"},
		"autoscaled.yaml":          {outcomes{"default-scheduler": controlplane.Unschedulable("preemptionDelay")}, "rescheduler_refusals_total"},
		"opt-in.yaml":              {outcomes{"default-scheduler": controlplane.Running(), "rescheduler": waits}, "rescheduler_refusals_total"},
	}
	files, err := os.ReadDir(root + "config/examples")
	require.NoError(t, err)
	pod := newStaticPod(t, imagePatch, configPatch)
	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			t.Parallel()
			example, known := examples[file.Name()]
			if !known {
				t.Fatal("this example has no test")
			}
			c := clustertest.Start(t)
			c.StartDisruptionController(0)
			s := startStaticPod(t, c, pod, readFile(t, "config/examples/"+file.Name()))
			for scheduler, expected := range example.expected {
				c.Create(
					builders.Node(scheduler).CPU("1"),
					builders.Pod(scheduler+"-victim").CPU("1").On(scheduler).Label("app", scheduler),
					builders.PDB(scheduler).Selects("app", scheduler).MinAvailable(1),
					builders.Pod(scheduler).CPU("1").Priority(100).Scheduler(scheduler).PinnedTo(scheduler),
				)
				c.WaitForPod(scheduler, expected)
			}
			s.WaitForMetric(1, example.metric)
		})
	}
}

func TestDefaultsExampleShowsTheDefaults(t *testing.T) {
	var file struct {
		Profiles []struct {
			PluginConfig []struct{ Args map[string]any }
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, "config/examples/defaults.yaml")), &file))
	fields := file.Profiles[0].PluginConfig[0].Args
	if diff := cmp.Diff(listArgumentNames(), slices.Sorted(maps.Keys(fields))); diff != "" {
		t.Errorf("arguments (-ReschedulerArgs +example):\n%s", diff)
	}

	text, err := yaml.Marshal(fields)
	require.NoError(t, err)
	var shown, defaults config.ReschedulerArgs
	require.NoError(t, yaml.UnmarshalStrict(text, &shown))
	defaults.SetDefaults()
	if diff := cmp.Diff(defaults, shown, cmp.AllowUnexported(config.Duration{})); diff != "" {
		t.Errorf("values (-default +example):\n%s", diff)
	}
}

func TestEveryArgumentIsDocumented(t *testing.T) {
	page := readFile(t, "docs/configuration.md")
	for _, name := range listArgumentNames() {
		if !strings.Contains(page, "| `"+name+"` |") {
			t.Errorf("docs/configuration.md has no row for %s", name)
		}
	}
}
