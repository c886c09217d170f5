package burst

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/lostwork"
)

func TestGeneratedNodesAreFull(t *testing.T) {
	for _, s := range []Scenario{GPUJobs, BatchJobs, Services} {
		cluster, _ := s.generate(1, time.Now())
		requested := map[string]size{}
		for _, object := range cluster.Objects() {
			if pod, ok := object.(*v1.Pod); ok {
				sum, requests := requested[pod.Spec.NodeName], pod.Spec.Containers[0].Resources.Requests
				gpus := requests[lostwork.GPU]
				requested[pod.Spec.NodeName] = size{
					sum.cpus + int(requests.Cpu().Value()), sum.memoryGiB + int(requests.Memory().Value()>>30), sum.gpus + int(gpus.Value()),
				}
			}
		}
		require.Len(t, requested, s.NodeCount, s.Name)
		for _, sum := range requested {
			require.Equal(t, s.nodeSize.cpus, sum.cpus, s.Name)
			require.Equal(t, s.nodeSize.gpus, sum.gpus, s.Name)
			require.LessOrEqual(t, sum.memoryGiB, s.nodeSize.memoryGiB, s.Name)
		}
	}
}

func TestCheckPendingComparesNames(t *testing.T) {
	one, other := Side{Waits: map[string]time.Duration{"one": 0}}, Side{Waits: map[string]time.Duration{"other": 0}}
	require.ErrorContains(t, Result{Baseline: one, Candidate: other}.CheckPending(), "[one]")
	require.NoError(t, Result{Candidate: other}.CheckPending())
}

func TestTableJudgesEachSeedAndTheTotal(t *testing.T) {
	now := time.Now()
	evictJob := func(age time.Duration) Side {
		pod := builders.Pod("job").CPU("4").Request(lostwork.GPU, "2").StartedAt(now.Add(-age)).Obj()
		return Side{Evictions: []controlplane.Eviction{{Pod: pod, Time: now}}}
	}
	var output strings.Builder
	require.NoError(t, GPUJobs.WriteTable(&output, []Result{
		{Seed: 1, Baseline: evictJob(9 * time.Hour), Candidate: evictJob(time.Hour)},
		{Seed: 2, Baseline: evictJob(15 * time.Hour), Candidate: evictJob(time.Hour)},
	}))
	require.Regexp(t, `\| 1 .*\| 18 / 2 \(9.00x\) +\| 10x fewer GPU-hours: MISSED`, output.String())
	require.Regexp(t, `\| Total .*\| 96 / 8 \(12.00x\) +\| 48 / 4 \(12.00x\) +\| 10x fewer GPU-hours: met`, output.String())
}
