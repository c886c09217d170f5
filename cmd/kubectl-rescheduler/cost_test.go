package main

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

func runOnObjects[T any](t *testing.T, cluster builders.Group, args ...string) (result T) {
	t.Helper()
	r := runPlugin(t, encodeObjects(t, cluster), append(args, "--snapshot", "-", "-o", "json")...)
	require.Zero(t, r.status, r.stderr)
	require.NoError(t, json.Unmarshal([]byte(r.stdout), &result))
	return result
}

// newJobCluster has three members of a Job on the node "job", and two replicas that cost more than one of them.
func newJobCluster(member *builders.PodBuilder, backoffLimit int32) builders.Group {
	return builders.Group{
		builders.Pod("job").Job(3, 3).With(func(job *batchv1.Job) { job.UID, job.Spec.BackoffLimit = "Job-job", &backoffLimit }),
		builders.Node("job").CPU("12"), member.OwnedBy("Job", "job").CPU("4").On("job").Times(3),
		builders.Node("replicas"), builders.Pod("replica").OwnedBy("ReplicaSet", "replica").CPU("2").On("replicas").Times(2),
	}
}

func TestGroupKeyDoesNotHideAJobsFailure(t *testing.T) {
	member := builders.Pod("member").Annotation("gang.scheduling.koordinator.sh/name", "group").Annotation("gang.scheduling.koordinator.sh/min-available", "2")
	for backoffLimit, expected := range []string{"replicas", "job"} {
		cluster := append(newJobCluster(member, int32(backoffLimit)), builders.Pod("preemptor").Priority(1000).CPU("4"))
		require.Equal(t, expected, runOnObjects[report.Explanation](t, cluster, "explain", "preemptor").Node)
	}
}

func TestSimulatedEvictionsCountAgainstBackoffLimit(t *testing.T) {
	preemptor := builders.Pod("preemptor").Priority(1000).CPU("4")
	manifest := writeFile(t, "new.yaml", encodeObjects(t, builders.Of(builders.GetPriorityClass(&preemptor.Obj().Spec)), preemptor.Times(2)))
	placements := runOnObjects[report.Simulation](t, newJobCluster(builders.Pod("member"), 1), "simulate", "-f", manifest).Placements
	require.Len(t, placements, 2)
	require.Equal(t, []string{"job", "replicas"}, []string{placements[0].Pod.Node, placements[1].Pod.Node})
}

func TestExplainSaysWhyEachPodIsSpared(t *testing.T) {
	newPod := func(name string, priority int32, cpu string) *builders.PodBuilder {
		return builders.Pod(name).Priority(priority).OwnedBy("Job", name).CPU(cpu).On("node")
	}
	plan := runOnObjects[report.Explanation](t, builders.Group{
		builders.Node("node").CPU("13"),
		newPod("victim", 100, "4"), newPod("old", 100, "4").RunsToCompletion().Age(time.Hour), newPod("higher", 200, "4"),
		newPod("lower", 10, "1").RunsToCompletion().Age(100 * time.Hour), newPod("idle", 0, "0"),
		builders.Pod("preemptor").Priority(1000).CPU("4"),
	}, "explain", "preemptor").Plan
	require.Equal(t, &report.PodCost{Size: 4, DisruptionCost: 2.1}, plan.Victims[0].Cost)
	var actual []string
	for _, pod := range plan.Spared {
		actual = append(actual, pod.Name+": "+pod.SparedBecause)
	}
	require.Equal(t, []string{"lower: no plan with it costs less", "old: it alone costs more than the plan",
		"higher: its priority is higher", "idle: it frees no resource that is lacking"}, actual)
}
