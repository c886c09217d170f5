package script

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSecondSchedulerModeDividesTheSameWorkloads(t *testing.T) {
	for seed := range uint64(1000) {
		s := Generate(ModeSecondScheduler, seed, 1)
		type share struct{ workloadCount, podCount int }
		defaultShares, secondShares := map[int32]share{}, map[int32]share{}
		for i, w := range s.Workloads {
			shares := defaultShares
			if w.UsesSecondScheduler {
				require.NotEqual(t, DaemonSet, w.Kind, "seed %d", seed)
				shares = secondShares
			}
			shares[w.Priority] = share{shares[w.Priority].workloadCount + 1, shares[w.Priority].podCount + w.Replicas}
			s.Workloads[i].UsesSecondScheduler = false
		}
		require.Equal(t, Generate(ModeSingleScheduler, seed, 1).Workloads, s.Workloads, "seed %d", seed)
		require.Positive(t, secondShares[PriorityLow].podCount, "seed %d", seed)
		require.Greater(t, defaultShares[PriorityLow].podCount, secondShares[PriorityLow].podCount, "seed %d", seed)
		for _, priority := range []int32{PriorityBatch, PriorityService, PriorityHigh} {
			require.InDelta(t, defaultShares[priority].workloadCount, secondShares[priority].workloadCount, 1, "seed %d, priority %d", seed, priority)
		}
	}
}

func TestSecondSchedulerModeRollsOutTheAgentAndRestartsEitherScheduler(t *testing.T) {
	var actions []Action
	for seed := range uint64(30) {
		var revisions []int
		for _, event := range Generate(ModeSecondScheduler, seed, 1).Events {
			actions = append(actions, event.Action)
			if event.Workload == agentName {
				revisions = append(revisions, event.Revision)
			}
		}
		require.NotEmpty(t, revisions, "seed %d", seed)
		require.Equal(t, []int{1, 2, 3}[:len(revisions)], revisions, "seed %d", seed)
	}
	require.Subset(t, actions, []Action{RestartScheduler, RestartSecondScheduler})
}
