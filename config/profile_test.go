package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
)

func loadConfig(body string) (*schedulerconfig.KubeSchedulerConfiguration, error) {
	Register()
	const header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
	if !strings.HasPrefix(body, "{") {
		body = header + body
	}
	obj, err := runtime.Decode(scheme.Codecs.UniversalDecoder(), []byte(body))
	if err != nil {
		return nil, err
	}
	return obj.(*schedulerconfig.KubeSchedulerConfiguration), nil
}

// listEnabledPlugins lists which of some plugins an extension point runs, as the framework expands it.
func listEnabledPlugins(plugins *schedulerconfig.Plugins, point schedulerconfig.PluginSet, candidates ...string) (names []string) {
	for _, p := range slices.Concat(plugins.MultiPoint.Enabled, point.Enabled) {
		disabled := slices.ContainsFunc(point.Disabled, func(d schedulerconfig.Plugin) bool { return d.Name == p.Name || d.Name == "*" })
		if slices.Contains(candidates, p.Name) && !slices.Contains(names, p.Name) && (!disabled || slices.Contains(point.Enabled, p)) {
			names = append(names, p.Name)
		}
	}
	return names
}

func TestEnabledPlugins(t *testing.T) {
	const (
		rescheduler                 = "DynamicResources Rescheduler NominatedFirst"
		defaultPreemption           = "DynamicResources DefaultPreemption PrioritySort"
		noPreemption                = "DynamicResources PrioritySort"
		reschedulerWithPrioritySort = "DynamicResources Rescheduler PrioritySort"
	)
	for name, test := range map[string]struct {
		profiles string
		expected []string
	}{
		"no profile":           {"[]", []string{rescheduler}},
		"named":                {"[{plugins: {multiPoint: {enabled: [{name: Rescheduler}]}}}]", []string{rescheduler}},
		"both named":           {"[{plugins: {multiPoint: {enabled: [{name: DefaultPreemption}, {name: Rescheduler}]}}}]", []string{rescheduler}},
		"swapped by hand":      {"[{plugins: {multiPoint: {enabled: [{name: Rescheduler}], disabled: [{name: DefaultPreemption}]}}}]", []string{rescheduler}},
		"swapped at the point": {"[{plugins: {postFilter: {enabled: [{name: Rescheduler}], disabled: [{name: DefaultPreemption}]}}}]", []string{rescheduler}},
		"opt-out":              {"[{plugins: {multiPoint: {disabled: [{name: Rescheduler}]}}}]", []string{defaultPreemption}},
		"opt-out at the point": {"[{plugins: {postFilter: {disabled: [{name: Rescheduler}]}}}]", []string{defaultPreemption}},
		"preemption off":       {"[{plugins: {multiPoint: {disabled: [{name: DefaultPreemption}]}}}]", []string{noPreemption}},
		"off at the point":     {"[{plugins: {postFilter: {disabled: [{name: DefaultPreemption}]}}}]", []string{"DynamicResources NominatedFirst"}},
		"all off at the point": {"[{plugins: {postFilter: {disabled: [{name: '*'}]}}}]", []string{"NominatedFirst"}},
		"observing":            {"[{pluginConfig: [{name: Rescheduler, args: {mode: Observe}}]}]", []string{reschedulerWithPrioritySort}},
		"sort opt-out":         {"[{plugins: {multiPoint: {disabled: [{name: NominatedFirst}]}}}]", []string{reschedulerWithPrioritySort}},
		"sort chosen":          {"[{plugins: {queueSort: {enabled: [{name: PrioritySort}]}}}]", []string{reschedulerWithPrioritySort}},
		"mixed profiles": {
			"[{schedulerName: a}, {schedulerName: b, plugins: {multiPoint: {disabled: [{name: Rescheduler}]}}}]", []string{reschedulerWithPrioritySort, defaultPreemption},
		},
	} {
		t.Run(name, func(t *testing.T) {
			body := "profiles: " + test.profiles
			// The second pass reads what --write-config-to would write.
			for range 2 {
				cfg, err := loadConfig(body)
				if err != nil {
					t.Fatal(err)
				}
				var actual []string
				for _, p := range cfg.Profiles {
					actual = append(actual, strings.Join(append(
						listEnabledPlugins(p.Plugins, p.Plugins.PostFilter, "DynamicResources", defaultPreemptionName, PluginName),
						listEnabledPlugins(p.Plugins, p.Plugins.QueueSort, "PrioritySort", QueueSortName)...), " "))
				}
				if diff := cmp.Diff(test.expected, actual); diff != "" {
					t.Fatalf("from %s (-expected +actual):\n%s", body, diff)
				}
				body = runtime.EncodeOrDie(scheme.Codecs.LegacyCodec(configv1.SchemeGroupVersion), cfg)
			}
		})
	}
}

func completeTestArgs(args string) (*ReschedulerArgs, error) {
	cfg, err := loadConfig("profiles: [{schedulerName: a, pluginConfig: [{name: Rescheduler, args: {" + args + "}}," +
		"{name: DefaultPreemption, args: {minCandidateNodesAbsolute: 7}}]}, {schedulerName: b}]")
	if err != nil {
		return nil, err
	}
	return Complete(cfg.Profiles[0].PluginConfig[0].Args)
}

func TestArgsHaveDefaultsAndProfileInfo(t *testing.T) {
	args, err := completeTestArgs("budgetOverridePriority: 0")
	if err != nil {
		t.Fatal(err)
	}
	if *args.BudgetOverridePriority != 0 || *args.MaxWastedRounds != 3 || *args.Profile.DefaultPreemptionArgs.MinCandidateNodesAbsolute != 7 ||
		!slices.Equal(args.Profile.SchedulerNames, []string{"a", "b"}) {
		t.Errorf("actual %+v", args)
	}
}

func TestValidationErrorNamesTheField(t *testing.T) {
	for _, args := range []string{
		"maxWastedRound: 2", "mode: observe", "maxWastedRounds: 0", "maxWastedRounds: many", "stuckVictimTimeout: 0s",
		"stuckVictimTimeout: 30", "preemptionDelay: soon", "preemptionDelay: -1s", "minTolerationSeconds: -1",
		"maxGracePeriodSeconds: 0", "maxEvictionsPerMinute: 0", "budgetOverridePriority: 3000000000",
		"resourceWeights: {cpu: -1}", "resourceWeights: {cpu: 1e9}", "resourceWeights: {pods: 1}", "podGroupKeys: [not a key]",
	} {
		field, _, _ := strings.Cut(args, ":")
		if _, err := completeTestArgs(args); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%s: actual the error %v, expected one that names the field", args, err)
		}
	}
}

func TestMisspelledPluginNameIsRejected(t *testing.T) {
	for profile, expectedName := range map[string]string{
		"pluginConfig: [{name: rescheduler, args: {mode: Observe}}]":           "rescheduler",
		"pluginConfig: [{name: ReschedulerArgs, args: {mode: observe}}]":       "ReschedulerArgs",
		"pluginConfig: [{name: Recheduler, args: {mode: Observe}}]":            "Recheduler",
		"pluginConfig: [{name: Preemption, args: {maxWastedRounds: 1}}]":       "Preemption",
		"plugins: {multiPoint: {disabled: [{name: rescheduler}]}}":             "rescheduler",
		"plugins: {postFilter: {disabled: [{name: Re-Scheduler}]}}":            "Re-Scheduler",
		"pluginConfig: [{name: NodeResourcesAllocatable, args: {mode: Most}}]": "",
		"pluginConfig: [{name: Coscheduling, args: {}}]":                       "",
	} {
		cfg, err := loadConfig("profiles: [{" + profile + "}]")
		if err != nil {
			t.Fatal(err)
		}
		configs := cfg.Profiles[0].PluginConfig
		_, err = Complete(configs[slices.IndexFunc(configs, func(c schedulerconfig.PluginConfig) bool { return c.Name == PluginName })].Args)
		if (err == nil) != (expectedName == "") || err != nil && !strings.Contains(err.Error(), expectedName) {
			t.Errorf("%s: the error is %v, expected one only for the name %q", profile, err, expectedName)
		}
	}
}

func TestPluginUnderPostFilterAloneAlsoFilters(t *testing.T) {
	cfg, err := loadConfig("profiles: [{plugins: {multiPoint: {disabled: [{name: DefaultPreemption}]}, postFilter: {enabled: [{name: Rescheduler}]}}}]")
	if err != nil {
		t.Fatal(err)
	}
	plugins := cfg.Profiles[0].Plugins
	for _, point := range []schedulerconfig.PluginSet{plugins.PreEnqueue, plugins.PreFilter, plugins.Filter} {
		if len(listEnabledPlugins(plugins, point, PluginName)) != 1 {
			t.Errorf("the plugin does not run at the extension point %+v", point)
		}
	}
}
