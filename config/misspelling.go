package config

import (
	"slices"
	"strings"

	configv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"
)

// findMisspelledNames returns the names by which a profile fails to configure or
// disable the plugin. Upstream ignores them, which would turn a trial into Enforce mode.
func findMisspelledNames(profile *configv1.KubeSchedulerProfile) (names []string) {
	for _, c := range profile.PluginConfig {
		if c.Args.Object == nil && (resemblesPluginName(c.Name) || areReschedulerArgs(c.Args.Raw)) {
			names = append(names, c.Name)
		}
	}
	sets := listPluginSets(profile.Plugins)
	for _, set := range sets {
		for _, plugin := range set.Disabled {
			if resemblesPluginName(plugin.Name) {
				names = append(names, plugin.Name)
			}
		}
	}
	// An enabled name is that of another plugin, or the framework rejects it.
	return slices.DeleteFunc(names, func(name string) bool {
		return name == PluginName || slices.ContainsFunc(sets, func(set *configv1.PluginSet) bool { return containsPlugin(set.Enabled, name) })
	})
}

func resemblesPluginName(name string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(strings.ReplaceAll(name, "-", ""))), "resc")
}

// areReschedulerArgs reports whether raw sets at least one field of ReschedulerArgs, validly, and no other.
func areReschedulerArgs(raw []byte) bool {
	var fields map[string]any
	var args ReschedulerArgs
	if yaml.Unmarshal(raw, &fields) != nil || yaml.UnmarshalStrict(raw, &args) != nil {
		return false
	}
	delete(fields, "apiVersion")
	delete(fields, "kind")
	args.SetDefaults()
	return len(fields) > 0 && len(args.validate()) == 0
}
