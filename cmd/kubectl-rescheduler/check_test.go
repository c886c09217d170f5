package main

import (
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func TestCheck(t *testing.T) {
	const alpha = "scheduler.alpha.kubernetes.io/"
	node := builders.Node("node")
	for name, tc := range map[string]struct {
		server  string
		cluster builders.Group
		// expected is part of the one finding, or empty for none.
		expected string
	}{
		"no findings":  {cluster: builders.Group{newHeldNode("default-scheduler", time.Minute), newVictim(), newPreemptor().Priority(builders.ClusterCritical), builders.PDB("open").MaxUnavailable(1)}},
		"skew":         {server: "v1.20.3-eks.1", cluster: builders.Group{node}, expected: "is not supported with API server 1.20"},
		"critical-pod": {cluster: builders.Group{node, newVictim().Annotation(alpha+"critical-pod", "")}, expected: "Write spec.priorityClassName"},
		"tolerations in a template": {
			cluster: builders.Group{node, builders.Pod("set").Annotation(alpha+"tolerations", "[]").ReplicaSet(1)}, expected: "Write spec.template.spec.tolerations",
		},
		"taints": {
			cluster: builders.Group{builders.Node("node").With(func(n *v1.Node) { n.Annotations = map[string]string{alpha + "taints": "[]"} })}, expected: "Write spec.taints",
		},
		"maxUnavailable 0":        {cluster: builders.Group{node, newVictim(), builders.PDB("exhausted").MaxUnavailable(0)}, expected: "maxUnavailable is 0"},
		"too few replicas":        {cluster: builders.Group{node, newVictim(), builders.PDB("exhausted").MinAvailable(1)}, expected: "requires 1 healthy pod(s) out of 1"},
		"temporarily exhausted":   {cluster: builders.Group{node, newVictim(), newVictim().Copy("unready").Unready().On("node"), builders.PDB("exhausted").MinAvailable(1)}},
		"unmanaged pods":          {cluster: builders.Group{node, builders.Pod("bare").On("node"), builders.PDB("exhausted").MaxUnavailable(1)}, expected: "has a controller"},
		"overlap":                 {cluster: builders.Group{node, newVictim(), builders.PDB("a").MaxUnavailable(1), builders.PDB("b").MaxUnavailable(1)}, expected: "default/a, default/b"},
		"a blocked critical pod":  {cluster: builders.Group{node, newPreemptor().Priority(builders.NodeCritical).CPU("5")}, expected: "no eviction lets it run"},
		"an expired placeholder":  {cluster: builders.Group{builders.Node("node"), newPreemptor(), newPlaceholder(newPreemptor(), -time.Second)}, expected: "has expired"},
		"an orphaned placeholder": {cluster: builders.Group{builders.Node("node"), newPlaceholder(newPreemptor(), time.Minute)}, expected: "no longer pending"},
		"an expired hold":         {cluster: builders.Group{newHeldNode("any", -time.Second), newPreemptor()}, expected: "has expired"},
		"a hold without a pod":    {cluster: builders.Group{newHeldNode("any", time.Minute)}, expected: "no longer pending"},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.server == "" {
				tc.server = kubeversion.GetBuild()
			}
			var findings []string
			for _, check := range runJSON[report.CheckReport](t, encodeOrigin(tc.server)+encodeObjects(t, tc.cluster), "check").Checks {
				for _, f := range check.Findings {
					findings = append(findings, f.Object+" "+f.Problem+" "+f.Remedy)
				}
			}
			if len(findings) != min(1, len(tc.expected)) || !strings.Contains(strings.Join(findings, ""), tc.expected) {
				t.Errorf("actual %q, expected %q", findings, tc.expected)
			}
		})
	}
}
