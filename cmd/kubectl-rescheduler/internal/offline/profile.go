package offline

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// profile has both kinds of preemption, whichever it is configured with.
type profile struct {
	framework         framework.Framework
	args              *config.ReschedulerArgs
	planner           *planner.Planner
	defaultPreemption *upstream.DefaultPreemption
}

func newProfile(ctx context.Context, cluster *planner.Cluster, f framework.Framework, configured schedulerconfig.KubeSchedulerProfile) (*profile, error) {
	var pluginArgs runtime.Object
	for _, plugin := range configured.PluginConfig {
		if plugin.Name == config.PluginName {
			pluginArgs = plugin.Args
		}
	}
	args, err := config.Complete(pluginArgs)
	if err != nil {
		return nil, err
	}
	p := &profile{framework: f, args: args}
	p.planner, err = planner.New(cluster, f, args)
	if err != nil {
		return nil, err
	}
	p.defaultPreemption, err = upstream.NewDefaultPreemption(ctx, f, args)
	return p, err
}

func (p *profile) hasPostFilter(plugin string) bool {
	return slices.ContainsFunc(p.framework.ListPlugins().PostFilter.Enabled, func(enabled schedulerconfig.Plugin) bool { return enabled.Name == plugin })
}

func (o *Scheduler) getProfile(pod *v1.Pod) *profile {
	if p := o.profiles[pod.Spec.SchedulerName]; p != nil {
		return p
	}
	o.addNote("Pods of the scheduler %q are placed as the profile %q would place them.", pod.Spec.SchedulerName, o.fallbackProfile.framework.ProfileName())
	return o.fallbackProfile
}

// Args returns the plugin's arguments in the pod's profile.
func (o *Scheduler) Args(pod *v1.Pod) *config.ReschedulerArgs {
	return o.getProfile(pod).args
}
