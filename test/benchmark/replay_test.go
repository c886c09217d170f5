package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kube-rescheduler.dev/rescheduler/test/framework/fakecluster"
	"kube-rescheduler.dev/rescheduler/test/framework/lostwork"
)

func readTestTrace(t *testing.T, nodeRows, podRows string) trace {
	t.Helper()
	nodesPath, podsPath := filepath.Join(t.TempDir(), "nodes.csv"), filepath.Join(t.TempDir(), "pods.csv")
	require.NoError(t, os.WriteFile(nodesPath, []byte("sn,cpu_milli,memory_mib,gpu,model"+nodeRows), 0o600))
	require.NoError(t, os.WriteFile(podsPath, []byte("name,cpu_milli,memory_mib,num_gpu,gpu_spec,qos,creation_time,deletion_time"+podRows), 0o600))
	result, err := readTrace(nodesPath, podsPath, lostwork.GPU)
	require.NoError(t, err)
	return result
}

// Each preemptor has one possible victim, so both sides must give the same figures.
func TestReplayRestartsVictims(t *testing.T) {
	// The job runs in hours 0 to 2 and 3 to 6, and from hour 8 to its end. The last service ends while it is pending.
	source := readTestTrace(t, "\nnode,8000,8192,2,T4", `
job,4000,1024,2,,BE,0,14400
first,1000,1024,1,,LS,7200,10800
second,1000,1024,1,,LS,21600,28800
last,1000,1024,2,,LS,25200,27000`)
	for name, configuration := range map[string]string{"stock": fakecluster.DefaultPreemptionProfile, "ours": ""} {
		t.Run(name, func(t *testing.T) {
			result, err := replayTrace(t.Context(), source, configuration)
			require.NoError(t, err)
			require.Equal(t, replayResult{
				Total:        lostwork.Total{EvictionCount: 2, EvictedCPUs: 8, CPUHours: 20, GPUHours: 10},
				serviceWaits: []time.Duration{0, 30 * time.Minute, 0},
				batchWaits:   []time.Duration{3 * time.Hour},
			}, result)
		})
	}
}

func TestReplayFailsIfBatchPodNeverRuns(t *testing.T) {
	_, err := replayTrace(t.Context(), readTestTrace(t, "\nnode,8000,8192,2,T4", "\njob,1000,1024,4,,BE,0,60"), "")
	require.ErrorContains(t, err, "pod job is still pending")
}

func TestSelectLargestNodesForPeakDemand(t *testing.T) {
	source := readTestTrace(t, `
small,8000,8192,2,T4
medium,8000,8192,4,T4
large,16000,8192,4,T4`, `
first,1000,1024,4,,BE,0,20
overlapping,1000,1024,1,,BE,10,30
successor,1000,1024,4,,BE,20,40`)
	require.EqualValues(t, 5, source.computePeakGPUs())
	var names []string
	for _, node := range source.selectLargestNodes(5) {
		names = append(names, node.Name)
	}
	require.Equal(t, []string{"large", "medium"}, names)
}
