package scheduler

import (
	"testing"

	"kube-rescheduler.dev/rescheduler/test/framework/cases"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestCases(t *testing.T) {
	t.Parallel()
	for _, tc := range cases.All() {
		t.Run(tc.Name, func(t *testing.T) {
			c := acquireCluster(t)
			if tc.Overcommits {
				c.Kubelet.SkipFitCheck()
			}
			c.Create(tc.Cluster, tc.Preemptor)
			s := c.StartScheduler(controlplane.SchedulerOptions{Config: tc.Config})

			key := controlplane.Key(tc.Preemptor.Obj())
			if tc.Expected.Node == "" {
				if pod := c.WaitForPod(key, controlplane.Unschedulable(tc.Expected.Message)); pod.Status.NominatedNodeName != "" {
					t.Errorf("the rejected pod is %s", controlplane.Describe(pod))
				}
				c.ExpectEvicted()
				return
			}
			c.WaitForPod(key, controlplane.RunningOn(tc.Expected.Node))
			c.ExpectEvicted(tc.Expected.Victims...)

			s.WaitForMetric(1, "rescheduler_plans_total", "kind", "evict")
			if violated := s.Metrics().Sum("rescheduler_budget_overrides_total") > 0; violated != tc.Expected.ViolatesPDB {
				t.Errorf("counted a PDB violation: %t, expected %t", violated, tc.Expected.ViolatesPDB)
			}
			if tc.Expected.ViolatesPDB {
				c.WaitForEvent(key, "BudgetOverridden", "PodDisruptionBudget")
			}
		})
	}
}
