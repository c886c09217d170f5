package upstream

import (
	"fmt"
	"slices"

	utilfeature "k8s.io/apiserver/pkg/util/feature"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
)

// Profile is a framework handle that can also run PreFilter plugins and list its plugins.
type Profile = framework.Framework

// AsProfile returns the profile behind a plugin's handle.
func AsProfile(handle fwk.Handle) (Profile, error) {
	profile, ok := handle.(Profile)
	if !ok {
		return nil, fmt.Errorf("the framework handle of type %T cannot run PreFilter plugins", handle)
	}
	return profile, nil
}

// HasFilter reports whether a profile runs the named plugin at the Filter extension point.
func HasFilter(profile Profile, name string) bool {
	return slices.ContainsFunc(profile.ListPlugins().Filter.Enabled, func(plugin schedulerconfig.Plugin) bool { return plugin.Name == name })
}

// GetFeatures reads the scheduler's feature gates. Call it only after the flags are parsed.
func GetFeatures() feature.Features {
	return feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate)
}
