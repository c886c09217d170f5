package config

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	configv1 "k8s.io/kube-scheduler/config/v1"
	schedulerv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/utils/ptr"
)

const defaultPreemptionName = names.DefaultPreemption

// setProfileDefaults defaults cfg with Rescheduler wherever DefaultPreemption would be.
// Upstream's defaulting orders and disables plugins by name, so it runs with
// our name as an alias of DefaultPreemption's.
func setProfileDefaults(cfg *configv1.KubeSchedulerConfiguration) {
	if len(cfg.Profiles) == 0 {
		cfg.Profiles = []configv1.KubeSchedulerProfile{{}}
	}
	var enabled []*configv1.KubeSchedulerProfile
	for i := range cfg.Profiles {
		profile := &cfg.Profiles[i]
		logUnusedArgs(profile)
		if plugins := profile.Plugins; plugins != nil {
			plugins.MultiPoint.Enabled = renamePlugin(plugins.MultiPoint.Enabled, QueueSortName, names.PrioritySort)
		}
		if isOptedOut(profile.Plugins) {
			continue
		}
		enabled = append(enabled, profile)
		for _, set := range listPluginSets(profile.Plugins) {
			set.Enabled = renamePlugin(set.Enabled, PluginName, defaultPreemptionName)
			set.Disabled = renamePlugin(set.Disabled, PluginName, defaultPreemptionName)
		}
	}

	schedulerv1.SetObjectDefaults_KubeSchedulerConfiguration(cfg)

	for _, profile := range enabled {
		replaceDefaultPreemption(profile.Plugins)
	}
	var schedulerNames []string
	for _, profile := range cfg.Profiles {
		schedulerNames = append(schedulerNames, ptr.Deref(profile.SchedulerName, ""))
	}
	for i := range cfg.Profiles {
		completeArgs(&cfg.Profiles[i], schedulerNames)
	}
}

// isOptedOut reports whether a profile asks for DefaultPreemption by disabling Rescheduler.
func isOptedOut(plugins *configv1.Plugins) bool {
	if plugins == nil {
		return false
	}
	return containsPlugin(plugins.MultiPoint.Disabled, PluginName) ||
		containsPlugin(plugins.PostFilter.Disabled, PluginName) && !containsPlugin(plugins.PostFilter.Disabled, defaultPreemptionName)
}

func replaceDefaultPreemption(plugins *configv1.Plugins) {
	for _, set := range listPluginSets(plugins) {
		set.Enabled = renamePlugin(set.Enabled, defaultPreemptionName, PluginName)
		// DefaultPreemption's name stays, and multiPoint never gets ours: the output of
		// --write-config-to must not read back as an opt-out.
		if set != &plugins.MultiPoint && containsPlugin(set.Disabled, defaultPreemptionName) {
			set.Disabled = append(set.Disabled, configv1.Plugin{Name: PluginName})
		}
	}
	// A profile that names the plugin under postFilter alone needs its other extension points too.
	if containsPlugin(plugins.PostFilter.Enabled, PluginName) && !containsPlugin(plugins.MultiPoint.Enabled, PluginName) {
		for _, set := range []*configv1.PluginSet{&plugins.PreEnqueue, &plugins.PreFilter, &plugins.Filter} {
			if !containsPlugin(set.Enabled, PluginName) && !containsPlugin(set.Disabled, PluginName) {
				set.Enabled = append(set.Enabled, configv1.Plugin{Name: PluginName})
			}
		}
	}
}

// completeArgs gives a profile that runs the plugin its arguments and their ProfileInfo.
func completeArgs(profile *configv1.KubeSchedulerProfile, schedulerNames []string) {
	if !runsPlugin(profile.Plugins) {
		return
	}
	args := findArgs[*ReschedulerArgs](profile)
	if args == nil {
		args = &ReschedulerArgs{}
		args.SetGroupVersionKind(configv1.SchemeGroupVersion.WithKind(PluginName + "Args"))
		args.SetDefaults()
		profile.PluginConfig = append(profile.PluginConfig,
			configv1.PluginConfig{Name: PluginName, Args: runtime.RawExtension{Object: args}})
	}
	args.Profile.SchedulerNames, args.Profile.MisspelledNames = schedulerNames, findMisspelledNames(profile)
	if upstream := findArgs[*configv1.DefaultPreemptionArgs](profile); upstream != nil {
		args.Profile.DefaultPreemptionArgs = *upstream
	}
}

func runsPlugin(plugins *configv1.Plugins) bool {
	return slices.ContainsFunc(listPluginSets(plugins), func(set *configv1.PluginSet) bool { return containsPlugin(set.Enabled, PluginName) })
}

func findArgs[T runtime.Object](profile *configv1.KubeSchedulerProfile) (none T) {
	for _, c := range profile.PluginConfig {
		if args, ok := c.Args.Object.(T); ok {
			return args
		}
	}
	return none
}

// logUnusedArgs logs plugin arguments that upstream accepts and no plugin reads.
func logUnusedArgs(profile *configv1.KubeSchedulerProfile) {
	logger := klog.Background().WithValues("profile", ptr.Deref(profile.SchedulerName, ""))
	for _, c := range profile.PluginConfig {
		switch {
		case c.Args.Object == nil && len(c.Args.Raw) > 0:
			logger.Error(nil, "No plugin of this name takes arguments, so they are ignored; check its spelling", "name", c.Name)
		case c.Name == defaultPreemptionName && !isOptedOut(profile.Plugins):
			logger.Info("DefaultPreemptionArgs apply in Observe mode only: Rescheduler searches all nodes")
		}
	}
}

// listPluginSets finds the extension points by reflection, so that none that
// upstream adds is missed.
func listPluginSets(plugins *configv1.Plugins) []*configv1.PluginSet {
	if plugins == nil {
		return nil
	}
	var sets []*configv1.PluginSet
	for _, value := range reflect.ValueOf(plugins).Elem().Fields() {
		if set, ok := value.Addr().Interface().(*configv1.PluginSet); ok {
			sets = append(sets, set)
		}
	}
	return sets
}

func containsPlugin(plugins []configv1.Plugin, name string) bool {
	return slices.ContainsFunc(plugins, func(p configv1.Plugin) bool { return p.Name == name })
}

// renamePlugin renames a plugin, and keeps only the first entry of the new name.
func renamePlugin(plugins []configv1.Plugin, from, to string) []configv1.Plugin {
	var out []configv1.Plugin
	for _, p := range plugins {
		if p.Name == from {
			p.Name = to
		}
		if p.Name != to || !containsPlugin(out, to) {
			out = append(out, p)
		}
	}
	return out
}
