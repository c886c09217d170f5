// Package adapter is what upstream's registry builds in place of
// DefaultPreemption during the conformance run.
package adapter

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler"
)

// Marker is printed whenever the plugin is asked to preempt. It appears in the
// output of the running test, as proof that the test reached the plugin.
const Marker = "conformance: Rescheduler was asked to preempt"

// NewFactory returns the factory for one scheduler. The plugin gets its
// default arguments, since the tests can only pass DefaultPreemptionArgs.
func NewFactory() frameworkruntime.PluginFactory {
	factory := rescheduler.NewFactory()
	return func(ctx context.Context, _ runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		plugin, err := factory(ctx, nil, handle)
		if err != nil {
			return nil, err
		}
		return markingPlugin{plugin.(*rescheduler.Plugin)}, nil
	}
}

type markingPlugin struct{ *rescheduler.Plugin }

func (m markingPlugin) PostFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader) (*fwk.PostFilterResult, *fwk.Status) {
	result, status := m.Plugin.PostFilter(ctx, state, pod, statuses)
	fmt.Printf("%s for pod %s: %s\n", Marker, pod.Name, status.Message())
	return result, status
}

func (m markingPlugin) PodGroupPostFilter(ctx context.Context, state fwk.PodGroupCycleState, group fwk.PodGroupInfo,
	schedule fwk.PodGroupSchedulingFunc) (*fwk.PodGroupPostFilterResult, *fwk.Status) {
	result, status := m.Plugin.PodGroupPostFilter(ctx, state, group, schedule)
	fmt.Printf("%s for a pod group: %s\n", Marker, status.Message())
	return result, status
}
