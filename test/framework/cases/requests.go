package cases

import (
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// listRequestCases makes a pod whose container asks for 1 CPU request 3, by each mechanism of the API.
func listRequestCases() []Case {
	sandbox := &nodev1.RuntimeClass{Name: "sandbox", Handler: "sandbox", Overhead: &nodev1.Overhead{PodFixed: newCPUList("2")}}
	variants := []struct {
		name         string
		dependencies builders.Group
		addRequests  func(*v1.Pod)
	}{
		{name: "an init container", addRequests: func(pod *v1.Pod) {
			pod.Spec.InitContainers = []v1.Container{{Name: "init", Image: "pause", Resources: v1.ResourceRequirements{Requests: newCPUList("3")}}}
		}},
		{name: "a sidecar", addRequests: func(pod *v1.Pod) {
			pod.Spec.InitContainers = []v1.Container{{
				Name: "sidecar", Image: "pause", RestartPolicy: ptr.To(v1.ContainerRestartPolicyAlways),
				Resources: v1.ResourceRequirements{Requests: newCPUList("2")},
			}}
		}},
		{name: "overhead", dependencies: builders.Group{builders.Of(sandbox)}, addRequests: func(pod *v1.Pod) {
			pod.Spec.RuntimeClassName, pod.Spec.Overhead = &sandbox.Name, newCPUList("2")
		}},
		{name: "pod-level requests", addRequests: func(pod *v1.Pod) {
			pod.Spec.Resources = &v1.ResourceRequirements{Requests: newCPUList("3")}
		}},
	}
	all := []Case{newLargeVictimCase("an unfinished resize", nil, newReplica("large").CPU("1").ResizedFrom("3"))}
	for _, variant := range variants {
		all = append(all, newLargeVictimCase(variant.name, variant.dependencies, newReplica("large").CPU("1").With(variant.addRequests)), Case{
			Name: "a preemptor with " + variant.name,
			Cluster: builders.Group{
				variant.dependencies,
				builders.Node("node"),
				newReplica("a").Priority(1).CPU("1").On("node"),
				newReplica("b").Priority(2).CPU("1").On("node"),
				newReplica("c").Priority(3).CPU("1").On("node"),
				newReplica("d").Priority(4).CPU("1").On("node"),
			},
			Preemptor: newPreemptor().CPU("1").With(variant.addRequests),
			Expected:  expectEviction("node", "a", "b", "c"),
		})
	}
	return all
}

func newLargeVictimCase(variant string, dependencies builders.Group, victim *builders.PodBuilder) Case {
	return Case{
		Name:      "a victim with " + variant,
		Cluster:   builders.Group{dependencies, builders.Node("node").CPU("6"), victim.On("node"), newReplica("small").CPU("1500m").On("node").Times(2)},
		Preemptor: newPreemptor().CPU("3"),
		Expected:  expectEviction("node", "large"),
	}
}

func newCPUList(quantity string) v1.ResourceList {
	return v1.ResourceList{v1.ResourceCPU: resource.MustParse(quantity)}
}
