package main

import (
	"fmt"
	"math/rand/v2"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/lostwork"
)

// These are the hooks by which scenarios vary a layout.

func requestCPUs(minCPUs, maxCPUs int) preemptorHook {
	return func(rng *rand.Rand, p *builders.PodBuilder) {
		milliCPU := 1000*minCPUs + 250*rng.IntN(4*(maxCPUs-minCPUs)+1)
		p.CPU(fmt.Sprint(milliCPU, "m")).Memory(fmt.Sprint(milliCPU<<rng.IntN(3), "Mi"))
	}
}

func setLowestPriority(a *app) { a.priority = 0 }

// convertToBatchPod turns an app's replica into a pod of its Job, with an age relative to epoch.
func convertToBatchPod(rng *rand.Rand, p *builders.PodBuilder, _, _ int) {
	p.StartedAt(epoch.Add(-lostwork.DrawAge(rng))).With(func(pod *v1.Pod) {
		pod.Spec.RestartPolicy = v1.RestartPolicyNever
		p.OwnedBy("Job", pod.Labels[appLabel])
	})
}

func forFirstPodOfNode(change preemptorHook) podHook {
	return func(rng *rand.Rand, p *builders.PodBuilder, _, slot int) {
		if slot == 0 {
			change(rng, p)
		}
	}
}

func forOnePodIn(n int, change preemptorHook) podHook {
	return func(rng *rand.Rand, p *builders.PodBuilder, _, _ int) {
		if rng.IntN(n) == 0 {
			change(rng, p)
		}
	}
}

// addConflictLabel keeps the pod's own priority if given a negative one.
func addConflictLabel(priority int32) preemptorHook {
	return func(_ *rand.Rand, p *builders.PodBuilder) {
		p.Namespace("team-0").Label("noisy", "yes")
		if priority >= 0 {
			p.Priority(priority)
		}
	}
}

func addAntiAffinity(topologyKey string) preemptorHook {
	return func(_ *rand.Rand, p *builders.PodBuilder) { p.AntiAffinity(topologyKey, "noisy", "yes") }
}

// About 20 pods share each number, so every zone has a few.
func addNumberedConflictLabel(rng *rand.Rand, p *builders.PodBuilder) {
	p.Namespace("team-0").Label("noisy", fmt.Sprint(rng.IntN(100))).Priority(100 * rng.Int32N(3))
}

func addZoneAntiAffinity(rng *rand.Rand, p *builders.PodBuilder) {
	p.AntiAffinity(v1.LabelTopologyZone, "noisy", fmt.Sprint(rng.IntN(100)))
}

func addAffinity(_ *rand.Rand, p *builders.PodBuilder) {
	p.With(func(pod *v1.Pod) {
		pod.Spec.Affinity = &v1.Affinity{PodAffinity: &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{{
			TopologyKey: v1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"noisy": "yes"}},
		}}}}
	})
}

func addSpreadLabel(_ *rand.Rand, p *builders.PodBuilder) {
	p.Namespace("team-0").Label("spread", "yes")
}

func addTopologySpread(rng *rand.Rand, p *builders.PodBuilder) {
	addSpreadLabel(rng, p)
	p.With(func(pod *v1.Pod) {
		pod.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: v1.LabelTopologyZone, WhenUnsatisfiable: v1.DoNotSchedule,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"spread": "yes"}},
		}}
	})
}

func addHostPort(_ *rand.Rand, p *builders.PodBuilder) { p.HostPort(80) }

// assignGang puts three pods in four in gangs of eight, two to a node.
func assignGang(node, slot int) (name string, priority int32, member bool) {
	gang := node/4*12 + slot/2
	return fmt.Sprint("gang-", gang), int32(gang * 7 % 3 * 100), slot < 24
}

func joinGang(_ *rand.Rand, p *builders.PodBuilder, node, slot int) {
	if name, priority, member := assignGang(node, slot); member {
		p.Namespace("team-0").Label(coscheduling.PodGroupLabel, name).Priority(priority)
	}
}

func joinPodGroup(_ *rand.Rand, p *builders.PodBuilder, node, slot int) {
	if name, priority, member := assignGang(node, slot); member {
		p.Namespace("team-0").Priority(priority).With(func(pod *v1.Pod) { pod.Spec.SchedulingGroup = &v1.PodSchedulingGroup{PodGroupName: &name} })
	}
}

func newPodGroups(nodes int) (groups []runtime.Object) {
	for node := 0; node < nodes; node += 4 {
		for slot := 0; slot < 24; slot += 2 {
			name, priority, _ := assignGang(node, slot)
			groups = append(groups, st.MakePodGroup().Namespace("team-0").Name(name).Priority(priority).MinCount(8).DisruptionModeAll().Obj())
		}
	}
	return groups
}

// newUnsatisfiableClaim is a claim that no node can satisfy.
func newUnsatisfiableClaim() []runtime.Object {
	return []runtime.Object{
		&resourcev1.DeviceClass{Name: "accelerator"},
		st.MakeResourceClaim().Namespace("team-0").Name("accelerator").Request("accelerator").Obj(),
	}
}

func addDeviceClaim(_ *rand.Rand, p *builders.PodBuilder) {
	p.With(func(pod *v1.Pod) {
		pod.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "device", ResourceClaimName: new("accelerator")}}
	})
}

var protectedClass = &schedulingv1.PriorityClass{Name: "protected", Annotations: map[string]string{
	policy.MinimumPriorityAnnotation: fmt.Sprint(topPriority), policy.TolerationSecondsAnnotation: "-1",
}}

func setProtectedClass(_ *rand.Rand, p *builders.PodBuilder) { p.PriorityClass(protectedClass) }

// addFreeCapacity adds capacity that fits most victims and no preemptor.
func addFreeCapacity(node *v1.Node) {
	free := builders.Node("").CPU("2").Memory("16Gi").Obj().Status.Allocatable
	for _, resource := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory} {
		amount := node.Status.Allocatable[resource]
		amount.Add(free[resource])
		node.Status.Allocatable[resource] = amount
	}
}

// setNearEqualRequests requests a multiple of a size that differs by a tenth in each resource.
func setNearEqualRequests(rng *rand.Rand, p *builders.PodBuilder, times int) {
	for _, resource := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, "example.com/a", "example.com/b", "example.com/c", "example.com/d"} {
		p.Request(resource, fmt.Sprint(times*(100+rng.IntN(11))))
	}
}
