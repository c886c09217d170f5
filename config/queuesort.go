package config

import (
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// QueueSortName is the queue sort that lets nominated pods go first.
const QueueSortName = "NominatedFirst"

// setQueueSortDefaults puts NominatedFirst in PrioritySort's place. All profiles share one queue
// and must name one sort, so it does so only if every profile enforces our
// plans and leaves the sort to the defaults.
func setQueueSortDefaults(cfg *configv1.KubeSchedulerConfiguration) {
	for i := range cfg.Profiles {
		profile := &cfg.Profiles[i]
		plugins, args := profile.Plugins, findArgs[*ReschedulerArgs](profile)
		isConfigured := len(plugins.QueueSort.Enabled)+len(plugins.QueueSort.Disabled) > 0 || containsPlugin(plugins.MultiPoint.Disabled, QueueSortName)
		if isConfigured || !containsPlugin(plugins.MultiPoint.Enabled, names.PrioritySort) || !runsPlugin(plugins) || args.Mode != ModeEnforce {
			return
		}
	}
	for _, profile := range cfg.Profiles {
		set := &profile.Plugins.MultiPoint
		set.Enabled = renamePlugin(set.Enabled, names.PrioritySort, QueueSortName)
	}
}
