package planner_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func newNodeFillingPod(node string) *builders.PodBuilder {
	return builders.Pod("on-"+node).On(node).CPU("4").OwnedBy("ReplicaSet", node)
}

func newHighPriorityPod() *builders.PodBuilder { return builders.Pod("urgent").Priority(100).CPU("4") }

func TestTiesAreFoundAmongManyNodes(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "")
	cluster := func(usual, rare func(*builders.PodBuilder)) (group builders.Group) {
		for i := range 100 {
			name := fmt.Sprint("node-", i)
			pod := newNodeFillingPod(name)
			usual(pod)
			if i == 71 {
				rare(pod)
			}
			group = append(group, builders.Node(name).Label("number", fmt.Sprint(i)), pod)
		}
		return group
	}
	unchanged := func(*builders.PodBuilder) {}

	h.setCluster(cluster(func(p *builders.PodBuilder) { p.OwnedBy("DaemonSet", "agent") }, func(p *builders.PodBuilder) { p.OwnedBy("ReplicaSet", "web") }))
	if actual := h.decide(newHighPriorityPod()).Plan.Node; actual != "node-71" {
		t.Errorf("evicted a DaemonSet pod on %s, although node-71 has an ordinary one", actual)
	}

	h.setCluster(cluster(unchanged, unchanged))
	prefers := newHighPriorityPod().With(func(pod *v1.Pod) {
		pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []v1.PreferredSchedulingTerm{{
			Weight: 1, Preference: v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{{Key: "number", Operator: v1.NodeSelectorOpIn, Values: []string{"71"}}}},
		}}}}
	})
	if actual := h.decide(prefers).Plan.Node; actual != "node-71" {
		t.Errorf("chose %s over the preferred node-71", actual)
	}
}

func TestPreFilterRejectionDoesNotAffectLaterPlans(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "")
	h.setCluster(builders.Node("a"), newNodeFillingPod("a").CPU("100m").StartedAt(now).Times(20), newNodeFillingPod("a").CPU("2").StartedAt(now.Add(-time.Hour)))
	nowhere := newHighPriorityPod().PinnedTo("a").With(func(pod *v1.Pod) {
		term := &pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0]
		term.MatchFields = append(term.MatchFields, v1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: v1.NodeSelectorOpIn, Values: []string{"b"}})
	})
	if actual := h.decide(nowhere).Plan; actual != nil {
		t.Fatalf("actual %+v for a pod that fits no node", actual)
	}
	if actual := h.decide(newHighPriorityPod().CPU("3")).Plan; !actual.Optimal || len(actual.Victims) != 11 {
		t.Errorf("actual victims %v, optimal: %t; expected the large pod and ten small ones", listNames(actual.Victims), actual.Optimal)
	}
}

func TestReschedulableVictimIsPreferredWithinNode(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "")
	pod := func(name, cpu string) *builders.PodBuilder {
		return newNodeFillingPod("a").Copy(name).CPU(cpu).StartedAt(now)
	}
	h.setCluster(builders.Node("a").CPU("10"), builders.Node("empty").CPU("2"),
		pod("large", "4").Times(2), pod("small", "2").StartedAt(now.Add(-time.Hour)))
	if actual := listNames(h.decide(newHighPriorityPod().CPU("6")).Plan.Victims); len(actual) != 2 || !slices.Contains(actual, "small") {
		t.Errorf("actual victims %v, although small has capacity elsewhere", actual)
	}
}

func TestAlternativesReportDecidingCriterion(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "")
	h.setCluster(builders.Node("a"), builders.Node("b"), builders.Node("c"), builders.Node("d"),
		newNodeFillingPod("a").StartedAt(now), newNodeFillingPod("b").StartedAt(now.Add(-time.Hour)), newNodeFillingPod("c").CPU("2").Times(2), newNodeFillingPod("d").Priority(1))
	request := h.newRequest(newHighPriorityPod().Obj())
	request.Alternatives = 5
	decision, err := h.planner.Plan(h.context(), *request)
	h.must(err)
	actual := []string{decision.Plan.Node}
	for _, p := range decision.Alternatives {
		actual = append(actual, p.Node+": "+p.DecidingCriterion(decision.Plan))
	}
	if expected := []string{"a", "b: older victims", "c: a higher disruption cost", "d: a victim of higher priority"}; !slices.Equal(actual, expected) {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}

func TestAssumedVictimsCountAsTerminating(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "")
	victim := newNodeFillingPod("a").Priority(5)
	h.setCluster(builders.Node("a"), builders.Node("b"), victim, newNodeFillingPod("b"))
	h.cluster.Victims.Assume([]*v1.Pod{victim.Obj()})
	if actual := h.decide(newHighPriorityPod()).Plan; actual.Node != "a" || len(actual.Victims) > 0 {
		t.Errorf("actual %v on %s, expected to wait for a", listNames(actual.Victims), actual.Node)
	}
	h.cluster.Victims.Forget(victim.Obj())
	if actual := h.decide(newHighPriorityPod()).Plan; actual.Node != "b" {
		t.Errorf("actual %s once the victim was forgotten, expected b", actual.Node)
	}
}

// Upstream's RemovePod hook matches claims by name, in any namespace.
func TestClaimOfSameNameInAnotherNamespaceIsIgnored(t *testing.T) {
	t.Parallel()
	claim := &v1.PersistentVolumeClaim{
		Namespace: "default", Name: "data",
		Spec: v1.PersistentVolumeClaimSpec{AccessModes: []v1.PersistentVolumeAccessMode{v1.ReadWriteOncePod}},
	}
	h := startHarness(t, "profiles: [{plugins: {multiPoint: {disabled: [{name: VolumeBinding}, {name: VolumeZone}, {name: NodeVolumeLimits}]}}}]", claim)
	mounts := func(pod *v1.Pod) {
		pod.Spec.Volumes = []v1.Volume{{Name: "data", PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}
	}
	h.setCluster(builders.Node("a"), builders.Node("b"), newNodeFillingPod("a").Namespace("other").With(mounts), newNodeFillingPod("b").Priority(200).With(mounts))
	decision := h.decide(newHighPriorityPod().With(mounts))
	if decision.Plan != nil || !strings.Contains(decision.Message(), "ReadWriteOncePod") {
		t.Errorf("actual plan %+v, and %q", decision.Plan, decision.Message())
	}
}

// startExtender starts a preempting extender that adds pods to the victims on node,
// and rejects the node named "rejected". It returns the configuration.
func startExtender(t *testing.T, node string, pods ...string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var args extenderv1.ExtenderPreemptionArgs
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
			t.Error(err)
		}
		delete(args.NodeNameToMetaVictims, "rejected")
		if victims := args.NodeNameToMetaVictims[node]; victims != nil {
			for _, pod := range pods {
				victims.Pods = append(victims.Pods, &extenderv1.MetaPod{UID: "default-" + pod})
			}
		}
		if err := json.NewEncoder(w).Encode(extenderv1.ExtenderPreemptionResult{NodeNameToMetaVictims: args.NodeNameToMetaVictims}); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf("extenders: [{urlPrefix: %q, preemptVerb: preempt, nodeCacheCapable: true}]", server.URL)
}

func TestPreemptingExtenderCanMoveThePlanToAnotherNode(t *testing.T) {
	t.Parallel()
	h := startHarness(t, startExtender(t, "extended", "extra-0", "extra-1"))
	h.setCluster(builders.Node("rejected"), newNodeFillingPod("rejected").With(withDeletionIn(time.Second)),
		builders.Node("extended"), newNodeFillingPod("extended"), builders.Pod("extra").On("extended").Times(2),
		builders.Node("plain"), newNodeFillingPod("plain").CPU("2").Times(2))
	if actual := h.decide(newHighPriorityPod()).Plan; actual.Node != "plain" || !actual.Optimal {
		t.Errorf("actual %v on %s, expected the two pods of plain", listNames(actual.Victims), actual.Node)
	}
}

func TestStepLimitGivesValidSuboptimalPlan(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "")
	resources := []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, "example.com/a", "example.com/b", "example.com/c", "example.com/d"}
	rng, node, preemptor := rand.New(rand.NewPCG(1, 1)), builders.Node("node").MaxPods(300), newHighPriorityPod()
	cluster, totals := builders.Group{node}, make([]int, len(resources))
	for i := range 250 {
		pod := builders.Pod(fmt.Sprint("pod-", i)).On("node").Priority(rng.Int32N(2))
		for r, name := range resources {
			size := 100 + rng.IntN(11)
			totals[r] += size
			pod.Request(name, fmt.Sprint(size))
		}
		cluster = append(cluster, pod)
	}
	for r, name := range resources {
		node.Resource(name, fmt.Sprint(totals[r]))
		preemptor.Request(name, "6400")
	}
	h.setCluster(cluster)
	actual := h.decide(preemptor).Plan
	if actual.Optimal || len(actual.Victims) > 62 || len(h.listFeasibleNodes(preemptor.Obj(), actual.Victims)) == 0 {
		t.Errorf("actual %d victims, optimal: %t", len(actual.Victims), actual.Optimal)
	}
}

func TestReasonsNameNothingFromAnotherNamespace(t *testing.T) {
	t.Parallel()
	h := startHarness(t, "")
	h.setCluster(builders.Node("a"), builders.Node("b"), builders.Node("c"), newNodeFillingPod("a"), newNodeFillingPod("b").Namespace("secret"),
		newNodeFillingPod("c").Namespace("secret").With(withDeletionIn(-time.Hour)), builders.PDB("ours"), builders.PDB("theirs").Namespace("secret"))
	expected := []planner.ReasonCount{
		{Reason: reason.PDB, NodeCount: 2, Detail: "ours, one or more in another namespace"},
		{Reason: reason.Stuck, NodeCount: 1, Detail: "one or more in another namespace"},
	}
	if actual := h.decide(newHighPriorityPod()).Reasons; !slices.Equal(actual, expected) {
		t.Errorf("actual %+v, expected %+v", actual, expected)
	}
}
