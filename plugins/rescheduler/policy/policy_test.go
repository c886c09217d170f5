package policy

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func TestKubeletAdmission(t *testing.T) {
	args := &config.ReschedulerArgs{}
	args.SetDefaults()
	under := func(condition v1.NodeConditionType) *builders.NodeBuilder {
		return builders.Node("node").Condition(condition, v1.ConditionTrue)
	}
	bestEffort, burstable := builders.Pod("pod"), builders.Pod("pod").CPU("1")
	critical := builders.Pod("pod").Priority(builders.ClusterCritical)
	for name, test := range map[string]struct {
		node     *builders.NodeBuilder
		pod      *builders.PodBuilder
		rejected bool
	}{
		"no pressure":                       {builders.Node("node").Condition(v1.NodeDiskPressure, v1.ConditionFalse), bestEffort, false},
		"disk pressure":                     {under(v1.NodeDiskPressure), burstable.Copy("pod").Tolerate(""), true},
		"PID pressure":                      {under(v1.NodePIDPressure), burstable, true},
		"disk pressure and a critical pod":  {under(v1.NodeDiskPressure), critical, false},
		"memory pressure":                   {under(v1.NodeMemoryPressure), burstable, false},
		"memory pressure and BestEffort":    {under(v1.NodeMemoryPressure), bestEffort, true},
		"memory pressure that is tolerated": {under(v1.NodeMemoryPressure), bestEffort.Copy("pod").Tolerate(v1.TaintNodeMemoryPressure), false},
		"a shutdown and a critical pod":     {builders.Node("node").ShuttingDown(), critical, true},
	} {
		if why, _ := CheckNode(klog.Background(), test.pod.Obj(), test.node.Obj(), args); (why == reason.KubeletAdmission) != test.rejected {
			t.Errorf("%s: the reason is %q, expected a rejection: %t", name, why, test.rejected)
		}
		if test.rejected && AcceptsEveryPod(test.node.Obj()) {
			t.Errorf("%s: AcceptsEveryPod is true for a node that rejects a pod", name)
		}
	}
}

func TestEveryVictimRuleHasItsRow(t *testing.T) {
	for _, rule := range victimRules {
		if row := rule.reason.Describe(); !row.ExcludesVictims || row.Message == "" || row.Remedy == nil {
			t.Errorf("the row of reason %q is %+v, expected one with ExcludesVictims, a Message and a Remedy", rule.reason, row)
		}
	}
}
