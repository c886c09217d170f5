package scheduler

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// startExtender serves one verb, and returns the configuration that calls it.
func startExtender[Args, Result any](t *testing.T, verb string, respond func(Args) Result) controlplane.SchedulerOptions {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var args Args
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(respond(args)) // The scheduler may be gone.
	}))
	t.Cleanup(server.Close)
	return controlplane.SchedulerOptions{
		Config: fmt.Sprintf("extenders: [{urlPrefix: %q, %sVerb: %[2]s, nodeCacheCapable: true, httpTimeout: 1m}]", server.URL, verb),
	}
}

func startRejectingExtender(t *testing.T, node string) controlplane.SchedulerOptions {
	return startExtender(t, "filter", func(args extenderv1.ExtenderArgs) extenderv1.ExtenderFilterResult {
		passed := slices.DeleteFunc(*args.NodeNames, func(name string) bool { return name == node })
		return extenderv1.ExtenderFilterResult{NodeNames: &passed, FailedNodes: extenderv1.FailedNodesMap{node: "no license here"}}
	})
}

func TestFilterExtenderRejectsTheCheapestNode(t *testing.T) {
	c := acquireCluster(t)
	c.Create(newFullNode("a", newLowPriorityPod("cheap")), newFullNode("b", newLowPriorityPod("costly").Priority(100)), newHighPriorityPod("preemptor"))
	c.StartScheduler(startRejectingExtender(t, "a"))
	c.WaitForPod("preemptor", controlplane.RunningOn("b"))

	c.Create(newHighPriorityPod("second"))
	c.WaitForPod("second", controlplane.Unschedulable("1 node(s) that an extender refuses (no license here)"))
	c.ExpectEvicted("costly")
}

func TestPreemptingExtender(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name string
		// victimsOnA are the victims that the extender selects on node a.
		victimsOnA      []string
		expectedNode    string
		expectedVictims []string
	}{
		{"agrees", []string{"cheap"}, "a", []string{"cheap"}},
		{"rejects the node", nil, "b", []string{"costly"}},
		{"names another victim", []string{"other"}, "a", []string{"other"}},
		{"names too few victims", []string{"tiny"}, "b", []string{"costly"}},
		{"names a pod of higher priority", []string{"cheap", "higher"}, "b", []string{"costly"}},
		{"names a pod under an exhausted PDB", []string{"cheap", "protected"}, "b", []string{"costly"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := acquireCluster(t)
			c.Create(
				builders.Node("a").CPU("11"),
				newLowPriorityPod("cheap").On("a"), newLowPriorityPod("other").Priority(2).On("a"), newLowPriorityPod("tiny").Priority(3).CPU("1").On("a"),
				newLowPriorityPod("higher").Priority(2000).CPU("1").On("a"),
				newLowPriorityPod("protected").CPU("1").Label("app", "protected").On("a"), builders.PDB("protected").Selects("app", "protected").MinAvailable(1),
				newFullNode("b", newLowPriorityPod("costly").Priority(100)), newHighPriorityPod("preemptor"),
			)
			victimsOnA := &extenderv1.MetaVictims{}
			for _, name := range tc.victimsOnA {
				victimsOnA.Pods = append(victimsOnA.Pods, &extenderv1.MetaPod{UID: string(c.Recorder.Pod(name).UID)})
			}
			c.StartScheduler(startExtender(t, "preempt", func(args extenderv1.ExtenderPreemptionArgs) extenderv1.ExtenderPreemptionResult {
				victims := args.NodeNameToMetaVictims
				if victims["a"] != nil {
					victims["a"] = victimsOnA
				}
				if len(victimsOnA.Pods) == 0 {
					delete(victims, "a")
				}
				return extenderv1.ExtenderPreemptionResult{NodeNameToMetaVictims: victims}
			}))
			c.WaitForPod("preemptor", controlplane.RunningOn(tc.expectedNode))
			c.ExpectEvicted(tc.expectedVictims...)
		})
	}
}
