package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// takenAt is in the past, so that a report that used the current time would differ.
var takenAt = time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)

func encodeOrigin(serverVersion string) string {
	return joinDocuments(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: kube-rescheduler-snapshot}, data: {takenAt: "%s", serverVersion: %s}}`,
		takenAt.Format(time.RFC3339), serverVersion))
}

func newPreemptor() *builders.PodBuilder { return builders.Pod("p").Priority(1000).CPU("4") }

func newVictim() *builders.PodBuilder {
	return builders.Pod("victim").Label("app", "victim").OwnedBy("ReplicaSet", "victim").CPU("4").On("node")
}

func withDeletionTime(after time.Duration) func(*v1.Pod) {
	return func(pod *v1.Pod) { pod.DeletionTimestamp = &metav1.Time{Time: takenAt.Add(after)} }
}

func setNominatedNode(pod *v1.Pod) { pod.Status.NominatedNodeName = "node" }

func setReady(status v1.ConditionStatus, message string) func(*v1.Node) {
	return func(node *v1.Node) {
		node.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: status, Message: message}}
	}
}

func newHeldNode(schedulerName string, expires time.Duration) *builders.NodeBuilder {
	return builders.Node("node").With(func(node *v1.Node) {
		node.Spec.Taints = []v1.Taint{builders.HoldTaint(schedulerName, "default-p", takenAt.Add(expires))}
	})
}

// newPlaceholder returns preemptor's hold on the node "node" against the default scheduler.
func newPlaceholder(preemptor *builders.PodBuilder, expires time.Duration) builders.Source {
	pod := hold.NewPlaceholder(preemptor.Obj(), "holds", v1.DefaultSchedulerName, takenAt.Add(expires))
	pod.UID, pod.Status.NominatedNodeName = "placeholder", "node"
	return builders.Of(pod)
}

// withPauseRecord records that the ReplicaSet named set is paused until pause after takenAt.
func withPauseRecord(pause time.Duration) func(*v1.Pod) {
	return func(pod *v1.Pod) {
		record := history.Record{Version: 1, Owner: builders.Pod("").OwnedBy("ReplicaSet", "set").Obj().OwnerReferences[0].UID}
		record.OwnerCounters.Wasted, record.OwnerCounters.PausedUntil = 3, takenAt.Add(pause)
		pod.Status.Conditions = append(pod.Status.Conditions, record.Condition())
	}
}

func TestExplain(t *testing.T) {
	node := builders.Node("node")
	exhausted := builders.PDB("guard").Namespace("other").MinAvailable(1).With(func(b *policyv1.PodDisruptionBudget) {
		b.Status = policyv1.PodDisruptionBudgetStatus{ExpectedPods: 1, CurrentHealthy: 1, DesiredHealthy: 1}
	})
	for name, tc := range map[string]struct {
		cluster  builders.Group
		config   string
		expected report.Outcome
		text     []string
	}{
		"a bound pod":   {cluster: builders.Group{node, newPreemptor().On("node")}, expected: report.Bound},
		"no nodes":      {cluster: builders.Group{newPreemptor()}, expected: report.Blocked, text: []string{"0/0 nodes"}},
		"free capacity": {cluster: builders.Group{node, newPreemptor()}, expected: report.Fits, text: []string{"fits on node", "▓  4 of 4"}},
		"a finished pod uses no capacity": {
			cluster: builders.Group{node, newPreemptor(), newVictim().With(func(pod *v1.Pod) { pod.Status.Phase = v1.PodSucceeded })}, expected: report.Fits,
		},
		"a scheduling gate": {
			cluster:  builders.Group{node, newPreemptor().With(func(pod *v1.Pod) { pod.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "quota"}} })},
			expected: report.Gated, text: []string{"quota"},
		},
		"an extended resource is drawn": {
			cluster:  builders.Group{builders.Node("node").Resource("example.com/gpu", "1"), newVictim().CPU("0").Request("example.com/gpu", "1"), newPreemptor().Request("example.com/gpu", "1")},
			expected: report.Preempts, text: []string{"example.com/gpu  before  ▒"},
		},
		"preemptionPolicy Never": {cluster: builders.Group{node, newVictim(), newPreemptor().NeverPreempts()}, expected: report.Blocked, text: []string{"preemptionPolicy=Never"}},
		"another namespace's PDB is named": {
			cluster:  builders.Group{node, newVictim().Namespace("other"), exhausted, newPreemptor()},
			expected: report.Blocked, text: []string{"1 node(s) where a PodDisruptionBudget", "other/guard", "loosen the PodDisruptionBudget"},
		},
		"a terminating victim": {
			cluster:  builders.Group{node, newVictim().With(withDeletionTime(10 * time.Second)), newPreemptor().With(setNominatedNode)},
			expected: report.Waits, text: []string{"Already terminating", "default/victim"},
		},
		"a victim that is stuck": {
			cluster:  builders.Group{node, newVictim().With(withDeletionTime(-time.Minute)), newPreemptor().With(setNominatedNode)},
			expected: report.Blocked, text: []string{"Stuck past", "default/victim", "container runtime"},
		},
		"capacity reserved by a nomination": {
			cluster: builders.Group{node, newVictim(), newPreemptor(), newPreemptor().Copy("nominee").With(setNominatedNode)}, expected: report.Blocked, text: []string{"nominated"},
		},
		"a pause recorded on a sibling": {
			cluster:  builders.Group{node, newVictim(), newPreemptor().OwnedBy("ReplicaSet", "set"), builders.Pod("sibling").With(withPauseRecord(5 * time.Minute))},
			expected: report.Paused, text: []string{"Paused until 2020-01-01T12:05:00Z (in 5m0s)", "3 rounds"},
		},
		"a pause does not apply to a plan without live victims": {
			cluster:  builders.Group{node, newVictim().With(withDeletionTime(10 * time.Second)), newPreemptor().OwnedBy("ReplicaSet", "set").With(withPauseRecord(time.Minute))},
			expected: report.Waits,
		},
		"a terminating pod on an unreachable node is stuck": {
			cluster: builders.Group{builders.Node("lost").With(setReady(v1.ConditionUnknown, "")), newVictim().On("lost").With(withDeletionTime(time.Minute)),
				newPreemptor().With(func(pod *v1.Pod) { pod.Status.NominatedNodeName = "lost" })},
			expected: report.Blocked, text: []string{"Stuck past", "default/victim"},
		},
		"a node that is shutting down": {
			cluster:  builders.Group{builders.Node("node").With(setReady(v1.ConditionFalse, "node is shutting down")), newVictim(), newPreemptor()},
			expected: report.Blocked, text: []string{"kubelet would reject"},
		},
		"a PDB status that counts an absent pod": {
			cluster: builders.Group{node, newVictim(), newPreemptor(), builders.PDB("guard").MinAvailable(1).With(func(b *policyv1.PodDisruptionBudget) {
				b.Status = policyv1.PodDisruptionBudgetStatus{ExpectedPods: 2, CurrentHealthy: 2, DesiredHealthy: 1, DisruptionsAllowed: 1}
			})},
			expected: report.Blocked, text: []string{"fewer Ready pods than their status implies", "default/guard"},
		},
		"a pause that is over": {cluster: builders.Group{node, newVictim(), newPreemptor().With(withPauseRecord(-time.Second))}, expected: report.Preempts},
		"our own hold":         {cluster: builders.Group{newHeldNode("default-scheduler", time.Minute), newPreemptor()}, expected: report.Fits, text: []string{"Holds", "in 1m0s"}},
		"another's hold":       {cluster: builders.Group{newHeldNode("second", time.Minute), newPreemptor()}, expected: report.Blocked, text: []string{"Holds"}},
		"a second scheduler":   {cluster: builders.Group{newHeldNode("second", time.Minute), newPreemptor().Scheduler("second")}, expected: report.Fits, text: []string{"default settings"}},
		"a pod's own placeholder": {
			cluster: builders.Group{node, newPreemptor().Scheduler("second"), newPlaceholder(newPreemptor(), time.Minute)},
			config:  "profiles: [{schedulerName: second}, {schedulerName: default-scheduler}]", expected: report.Fits, text: []string{"Holds", "in 1m0s"},
		},
		"another scheduler's placeholder": {
			cluster:  builders.Group{node, newPreemptor(), newPreemptor().Copy("theirs").Scheduler("second"), newPlaceholder(newPreemptor().Copy("theirs"), time.Minute)},
			expected: report.Blocked, text: []string{"Holds", "default/theirs"},
		},
		"another scheduler's nominated pod": {
			cluster:  builders.Group{node, newPreemptor(), newPreemptor().Copy("theirs").Scheduler("second").With(func(pod *v1.Pod) { pod.Status.NominatedNodeName = "node" })},
			expected: report.Blocked, text: []string{"another scheduler nominated"},
		},
		"a delay": {
			cluster: builders.Group{node, newVictim(), newPreemptor()}, config: "profiles: [{pluginConfig: [{name: Rescheduler, args: {preemptionDelay: 30s}}]}]",
			expected: report.Preempts, text: []string{"Delayed until 2020-01-01T12:00:30Z"},
		},
		"Observe mode": {
			cluster: builders.Group{node, newVictim(), newPreemptor()}, config: "profiles: [{pluginConfig: [{name: Rescheduler, args: {mode: Observe}}]}]",
			expected: report.Preempts, text: []string{"Observe mode"},
		},
		"a profile with DefaultPreemption": {
			cluster: builders.Group{node, newVictim().Namespace("other"), exhausted, newPreemptor()}, config: "profiles: [{plugins: {multiPoint: {disabled: [{name: Rescheduler}]}}}]",
			expected: report.Preempts, text: []string{"runs DefaultPreemption"},
		},
		"a profile without preemption": {
			cluster: builders.Group{node, newVictim(), newPreemptor()}, config: `profiles: [{plugins: {postFilter: {disabled: [{name: "*"}]}}}]`,
			expected: report.Blocked, text: []string{"has no preemption"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, args := encodeOrigin("v1.37.0")+encodeObjects(t, tc.cluster), []string{"explain", "p"}
			if tc.config != "" {
				args = append(args, "--config", writeConfigFile(t, tc.config))
			}
			if actual := runJSON[report.Explanation](t, cluster, args...); actual.Outcome != tc.expected {
				t.Errorf("actual %+v, expected the outcome %s", actual, tc.expected)
			}
			expectText(t, runPlugin(t, cluster, append(args, "--snapshot", "-")...).stdout, tc.text...)
		})
	}
}

func TestExtendersAreNeverCalled(t *testing.T) {
	extender := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the extender received %s", r.URL) }))
	defer extender.Close()
	config := writeConfigFile(t, fmt.Sprintf("extenders: [{urlPrefix: %q, filterVerb: filter, preemptVerb: preempt}]", extender.URL))
	r := runPlugin(t, "", "explain", "shop/checkout", "--snapshot", exampleCluster, "--config", config, "--compare")
	expectText(t, r.stdout, "would evict 1 pod", "Extenders are never called")
}

func TestExplainWarnsOfMissingData(t *testing.T) {
	claims := func(pod *v1.Pod) {
		pod.Spec.Volumes = []v1.Volume{{Name: "data", PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}
	}
	for expected, extra := range map[string]builders.Source{
		"has no PodDisruptionBudgets":       builders.Group{},
		"have no status":                    builders.PDB("blank").MinAvailable(1),
		"PersistentVolumeClaims are absent": builders.Pod("user").With(claims),
		"nodes that are absent":             builders.Pod("stray").On("elsewhere"),
		"does not say when it was taken":    builders.Pod("old").With(withDeletionTime(0)),
	} {
		expectText(t, runPlugin(t, encodeObjects(t, builders.Node("node"), newVictim(), newPreemptor(), extra), "explain", "p", "--snapshot", "-").stdout, expected)
	}
}

func TestControlCharactersAreEscaped(t *testing.T) {
	const name = "a\x1b[2J\u009b\u202e\nb"
	cluster := strings.Replace(encodeObjects(t, builders.Node("node"), newVictim().Copy("NAME"), newPreemptor()), `"NAME"`, fmt.Sprintf("%+q", name), 1)
	for _, r := range []commandResult{
		runPlugin(t, cluster, "explain", "p", "--snapshot", "-"),
		runPlugin(t, cluster, "explain", "p", "--snapshot", "-", "-o", "json"),
		runPlugin(t, cluster+joinDocuments(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %+q}}", name)), "explain", "p", "--snapshot", "-"),
	} {
		output := r.stdout + r.stderr
		expectText(t, output, `1b[2J\u009b\u202e\nb`)
		if strings.ContainsAny(output, "\x1b\u009b\u202e") {
			t.Errorf("control characters in %q", output)
		}
	}
}
