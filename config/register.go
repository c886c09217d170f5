package config

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	schedulerv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
)

// Register adds ReschedulerArgs to the scheduler's schemes, and makes their defaulting enable
// Rescheduler and NominatedFirst. Call it before any configuration is loaded.
var Register = sync.OnceFunc(func() {
	for _, s := range []*runtime.Scheme{scheme.Scheme, schedulerv1.GetPluginArgConversionScheme()} {
		s.AddKnownTypes(configv1.SchemeGroupVersion, &ReschedulerArgs{})
		s.AddKnownTypes(schedulerconfig.SchemeGroupVersion, &ReschedulerArgs{})
		s.AddTypeDefaultingFunc(&ReschedulerArgs{}, func(obj any) { obj.(*ReschedulerArgs).SetDefaults() })
	}
	scheme.Scheme.AddTypeDefaultingFunc(&configv1.KubeSchedulerConfiguration{}, func(obj any) {
		cfg := obj.(*configv1.KubeSchedulerConfiguration)
		setProfileDefaults(cfg)
		setQueueSortDefaults(cfg)
	})
})
