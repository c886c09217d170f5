package kubectl

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/cases"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// explanation is the part of explain's JSON that the live scheduler must agree with.
type explanation struct {
	Outcome   string `json:"outcome"`
	Node      string `json:"node"`
	Rejection string `json:"refusal"`
	Plan      struct {
		Victims []struct {
			Name string `json:"name"`
		} `json:"victims"`
	} `json:"plan"`
}

func (e explanation) listVictimNames() (names []string) {
	for _, victim := range e.Plan.Victims {
		names = append(names, victim.Name)
	}
	slices.Sort(names)
	return names
}

func TestExplainAgreesWithTheScheduler(t *testing.T) {
	t.Parallel()
	for _, tc := range cases.All() {
		t.Run(tc.Name, func(t *testing.T) {
			c, plugin := acquireCluster(t)
			if tc.Overcommits {
				c.Kubelet.SkipFitCheck()
			}
			c.Create(tc.Cluster, tc.Preemptor)
			key := controlplane.Key(tc.Preemptor.Obj())
			args := []string{"explain", key}
			if tc.Config != "" {
				args = append(args, "--config", plugin.writeFile("apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"+tc.Config))
			}

			var live, fromSnapshot explanation
			plugin.runJSON(&live, args...)
			plugin.runJSON(&fromSnapshot, append(args, "--snapshot", plugin.writeFile(plugin.run("snapshot")))...)
			if !reflect.DeepEqual(live, fromSnapshot) {
				t.Errorf("the cluster gives %+v, and its snapshot %+v", live, fromSnapshot)
			}
			if live.Node != tc.Expected.Node || !slices.Equal(live.listVictimNames(), tc.Expected.Victims) {
				t.Fatalf("explain gives %+v, expected %+v", live, tc.Expected)
			}

			c.StartScheduler(controlplane.SchedulerOptions{Config: tc.Config})
			if live.Node == "" {
				c.WaitForPod(key, controlplane.Unschedulable(live.Rejection))
			} else {
				c.WaitForPod(key, controlplane.RunningOn(live.Node))
			}
			c.ExpectEvicted(live.listVictimNames()...)
		})
	}
}

// Four pods of one PDB fill four nodes, which four new replicas need.
func TestSimulateAgreesWithTheDisruptionController(t *testing.T) {
	t.Parallel()
	percent := func(text string) *intstr.IntOrString { return new(intstr.FromString(text)) }
	for name, tc := range map[string]struct {
		spec           policyv1.PodDisruptionBudgetSpec
		spareNodes     int
		expectedPlaced int
	}{
		"permanently exhausted":           {policyv1.PodDisruptionBudgetSpec{MaxUnavailable: percent("30%")}, 0, 2},
		"recovers after each victim":      {policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(3))}, 4, 4},
		"recovers while capacity remains": {policyv1.PodDisruptionBudgetSpec{MinAvailable: percent("60%")}, 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			c, plugin := acquireCluster(t)
			old := builders.Pod("old").Label("app", "old").CPU("4")
			c.Create(builders.Node("target").Label("target", "yes").Times(4), old.ReplicaSet(4),
				builders.Pod("class-holder").Priority(1000).Scheduler("nobody"))
			c.StartScheduler(controlplane.SchedulerOptions{})
			c.WaitForPods(4, "app", "old", controlplane.Running())
			c.Create(builders.Node("spare").Times(tc.spareNodes), builders.PDB("old").Selects("app", "old").With(func(b *policyv1.PodDisruptionBudget) {
				b.Spec.MinAvailable, b.Spec.MaxUnavailable = tc.spec.MinAvailable, tc.spec.MaxUnavailable
			}))

			var simulated struct {
				Summary struct{ Placed, Evicted, VictimsPlaced int }
			}
			plugin.runJSON(&simulated, "simulate", "-f", plugin.writeFile(fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: new},
spec: {replicas: 4, template: {spec: {priorityClassName: %s, nodeSelector: {target: "yes"},
containers: [{name: main, resources: {requests: {cpu: 4}}}]}}}}`, builders.Pod("new").Priority(1000).Obj().Spec.PriorityClassName)))
			summary := simulated.Summary
			if summary.Placed != tc.expectedPlaced {
				t.Fatalf("simulated %+v, expected %d placed", summary, tc.expectedPlaced)
			}

			c.Create(builders.Pod("new").Label("app", "new").Priority(1000).NodeSelector("target", "yes").CPU("4").ReplicaSet(4))
			c.WaitForPods(summary.Placed, "app", "new", controlplane.Running())
			c.WaitForPods(4-summary.Evicted+summary.VictimsPlaced, "app", "old", controlplane.Running())
			c.WaitForPods(4-summary.Placed, "app", "new", controlplane.PodIs("blocked by the PDB", func(pod *v1.Pod) bool {
				return pod.Status.NominatedNodeName == "" && controlplane.Unschedulable("PodDisruptionBudget").Met(pod)
			}))
			if evicted := c.ListEvicted(); len(evicted) != summary.Evicted {
				t.Errorf("the scheduler evicted %v, and the simulation %d pods", evicted, summary.Evicted)
			}
		})
	}
}
