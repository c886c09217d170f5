package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	testingclock "k8s.io/utils/clock/testing"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// formatWorkload is named new, and its pods have priority 1000 and limits only.
func formatWorkload(kind, spec, podSpec, cpu string) string {
	group := map[bool]string{false: "apps", true: "batch"}[kind == "Job"]
	return fmt.Sprintf(`{apiVersion: %s/v1, kind: %s, metadata: {name: new}, spec: {%s template: {metadata: {labels: {app: new}},
  spec: {%s priority: 1000, containers: [{name: main, resources: {limits: {cpu: %s}}}]}}}}`, group, kind, spec, podSpec, cpu)
}

func formatPlacements(run report.Run) (lines []string) {
	for _, step := range run.Placements {
		line := step.Pod.Name + "@" + step.Pod.Node
		for _, victim := range step.Victims {
			line += " -" + victim.Name
		}
		lines = append(lines, line)
	}
	for _, pending := range run.Pending {
		lines = append(lines, pending.Pod.Name+" pending")
	}
	return lines
}

func TestSimulate(t *testing.T) {
	const (
		onTarget     = "nodeSelector: {kind: target},"
		claim        = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],"
		device       = "{apiVersion: resource.k8s.io/v1, kind: "
		antiAffinity = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {}, matchLabelKeys: [app]}]}},"
	)
	a, b := builders.Node("a").Label("kind", "target"), builders.Node("b")
	newReplica := func(name, node string, priority int32) *builders.PodBuilder {
		return builders.Pod(name).Label("app", "old").OwnedBy("ReplicaSet", "old").Priority(priority).CPU("4").On(node)
	}
	covered := builders.Group{builders.Node("a").Label("kind", "target").CPU("8"), newReplica("old-0", "a", 0), newReplica("old-1", "a", 0).Age(time.Hour),
		builders.PDB("old").Selects("app", "old").MaxUnavailable(1)}
	previousRevision := newReplica("new-abc", "a", 1000).CPU("1").Label("pod-template-hash", "abc").OwnedBy("ReplicaSet", "new-abc")
	exhausted := builders.PDB("old").Selects("app", "old").MaxUnavailable(1).With(func(b *policyv1.PodDisruptionBudget) {
		b.Status = policyv1.PodDisruptionBudgetStatus{ExpectedPods: 2, DesiredHealthy: 1, CurrentHealthy: 1}
	})
	for name, tc := range map[string]struct {
		cluster  builders.Group
		manifest []string
		expected []string
	}{
		"victims evict in turn": {
			builders.Group{a, b, newReplica("middle", "a", 500), newReplica("low", "b", 1)}, []string{formatWorkload("Deployment", "", onTarget, "4")},
			[]string{"new-0@a -middle", "middle@b -low", "low pending"},
		},
		"a pod without a controller is not replaced": {
			builders.Group{a, b, builders.Pod("bare").CPU("4").On("a")}, []string{formatWorkload("Deployment", "", onTarget, "4")}, []string{"new-0@a -bare"},
		},
		"a DaemonSet's victim stays with its node": {
			builders.Group{a, b, newReplica("agent", "a", 0).OwnedBy("DaemonSet", "agent")}, []string{formatWorkload("Deployment", "", onTarget, "4")},
			[]string{"new-0@a -agent", "agent pending"},
		},
		"a PDB is exhausted": {
			covered, []string{formatWorkload("Deployment", "replicas: 2,", onTarget, "4")}, []string{"new-0@a -old-0", "new-1 pending", "old-0 pending"},
		},
		"a PDB recovers": {
			builders.Group{covered, b}, []string{formatWorkload("Deployment", "replicas: 2,", onTarget, "4")},
			[]string{"new-0@a -old-0", "old-0@b", "new-1@a -old-1", "old-1 pending"},
		},
		"a PDB comes with the manifest": {
			builders.Group{a, newReplica("old", "a", 0)},
			[]string{formatWorkload("Deployment", "", "", "4"), "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all}, spec: {minAvailable: 1, selector: {}}}"},
			[]string{"new-0 pending"},
		},
		"a DaemonSet tolerates a cordon, and no other taint": {
			builders.Group{builders.Node("a").Cordoned(), builders.Node("b").Taint("gpu", v1.TaintEffectNoSchedule)}, []string{formatWorkload("DaemonSet", "", "", "1")},
			[]string{"new-a@a"},
		},
		"a Job runs no more pods than it needs": {
			builders.Group{a}, []string{formatWorkload("Job", "parallelism: 5, completions: 2,", "", "1")}, []string{"new-0@a", "new-1@a"},
		},
		"a suspended Job": {builders.Group{a}, []string{formatWorkload("Job", "suspend: true,", "", "1")}, nil},
		"a StatefulSet's claims are provisioned": {
			builders.Group{a}, []string{formatWorkload("StatefulSet", "replicas: 2, ordinals: {start: 5},"+claim, "", "3")}, []string{"new-5@a", "new-6 pending"},
		},
		"a claim that is applied again keeps its volume": {
			builders.Group{a, b, builders.Of[runtime.Object](
				&v1.PersistentVolumeClaim{Namespace: "default", Name: "data-new-0", Spec: v1.PersistentVolumeClaimSpec{VolumeName: "disk"}},
				&v1.PersistentVolume{Name: "disk", Spec: v1.PersistentVolumeSpec{NodeAffinity: &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{
					NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{{Key: "kind", Operator: v1.NodeSelectorOpDoesNotExist}}}},
				}}}},
			)},
			[]string{formatWorkload("StatefulSet", claim, "", "1"), "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-new-0}}"}, []string{"new-0@b"},
		},
		"a StorageClass limits the nodes": {
			builders.Group{a, b}, []string{formatWorkload("StatefulSet", "replicas: 2,"+claim, "", "3"),
				`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: zonal, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: example.com/disk,
  volumeBindingMode: WaitForFirstConsumer, allowedTopologies: [{matchLabelExpressions: [{key: kind, values: [target]}]}]}`},
			[]string{"new-0@a", "new-1 pending"},
		},
		"a device goes to one pod": {
			builders.Group{a, b}, []string{formatWorkload("Deployment", "replicas: 2,", "resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}],", "1"),
				device + "DeviceClass, metadata: {name: gpu}}",
				device + "ResourceClaimTemplate, metadata: {name: gpu}, spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}}",
				device + "ResourceSlice, metadata: {name: b}, spec: {driver: example.com, nodeName: b, pool: {name: b, resourceSliceCount: 1}, devices: [{name: gpu}]}}"},
			[]string{"new-0@b", "new-1 pending"},
		},
		"matchLabelKeys narrows anti-affinity": {
			builders.Group{a, newReplica("old", "a", 0).CPU("1")}, []string{formatWorkload("Deployment", "replicas: 2,", antiAffinity, "1")}, []string{"new-0@a", "new-1 pending"},
		},
		"a LimitRange sizes a pod": {
			builders.Group{a}, []string{"{apiVersion: v1, kind: LimitRange, metadata: {name: large}, spec: {limits: [{type: Container, default: {cpu: 5}}]}}",
				"{apiVersion: v1, kind: Pod, metadata: {name: new}, spec: {containers: [{name: main}]}}"},
			[]string{"new pending"},
		},
		"a Deployment replaces its earlier self": {
			builders.Group{a, newReplica("new-abc-1", "a", 1000).Label("pod-template-hash", "abc").OwnedBy("ReplicaSet", "new-abc")},
			[]string{formatWorkload("Deployment", "replicas: 2, strategy: {type: Recreate},", "", "2")}, []string{"new-0@a", "new-1@a"},
		},
		"a rolling update's surge evicts": {
			builders.Group{a, previousRevision.Times(2), newReplica("batch", "a", 0).CPU("2")}, []string{formatWorkload("Deployment", "replicas: 2,", "", "1")},
			[]string{"new-0@a -batch", "new-1@a", "batch@a"},
		},
		"a rolling update that may not go below its replicas stalls": {
			builders.Group{a, previousRevision.Times(4)}, []string{formatWorkload("Deployment", "replicas: 4, strategy: {rollingUpdate: {maxUnavailable: 0}},", "", "1")},
			[]string{"new-0 pending", "new-1 pending", "new-2 pending", "new-3 pending"},
		},
		"a rolling update without replicas keeps its scale, and reuses the capacity of its old pods": {
			builders.Group{a, previousRevision.Times(4)}, []string{formatWorkload("Deployment", "", "", "1")}, []string{"new-0@a", "new-1@a", "new-2@a", "new-3@a"},
		},
		"a rolling update evicts its own old pod": {
			builders.Group{a, previousRevision.Copy("new-abc").Priority(0).CPU("4")}, []string{formatWorkload("Deployment", "", "", "1")}, []string{"new-0@a -new-abc"},
		},
		"a CronJob runs once": {
			builders.Group{a}, []string{`{apiVersion: batch/v1, kind: CronJob, metadata: {name: new}, spec: {jobTemplate: {spec: {parallelism: 2,
  template: {spec: {containers: [{name: main, resources: {limits: {cpu: 3}}}]}}}}}}`}, []string{"new-0@a", "new-1 pending"},
		},
		"each generated name is an object": {
			builders.Group{a}, slices.Repeat([]string{strings.Replace(formatWorkload("Job", "", "", "3"), "name: new", "generateName: new-", 1)}, 2),
			[]string{"new-x1-0@a", "new-x2-0 pending"},
		},
		"a PDB that is applied again keeps its status": {
			builders.Group{a, newReplica("old", "a", 0), exhausted}, []string{formatWorkload("Deployment", "", "", "4"),
				"{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: old}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: old}}}}"},
			[]string{"new-0 pending"},
		},
		"a PDB counts the replicas that are missing": {
			builders.Group{covered, builders.Pod("old").ReplicaSet(3)}, []string{formatWorkload("Deployment", "", "", "4")}, []string{"new-0 pending"},
		},
		"a node that is labeled keeps its size": {
			builders.Group{b}, []string{formatWorkload("Deployment", "", onTarget, "4"), "{apiVersion: v1, kind: Node, metadata: {name: b, labels: {kind: target}}}"},
			[]string{"new-0@b"},
		},
		"a volume without a status is available": {
			builders.Group{a}, []string{formatWorkload("StatefulSet", claim, "", "1"),
				`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}},
  provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}`,
				"{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}}"},
			[]string{"new-0@a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			actual := runJSON[report.Simulation](t, encodeObjects(t, tc.cluster), "simulate", "-f", writeFile(t, "manifest.yaml", joinDocuments(tc.manifest...)))
			if !slices.Equal(formatPlacements(actual.Run), tc.expected) {
				t.Errorf("actual %q, expected %q\n%+v", formatPlacements(actual.Run), tc.expected, actual.Pending)
			}
			if s := actual.Summary; s.Created != s.Placed+s.Pending || s.Evicted != s.VictimsPlaced+s.VictimsPending+s.VictimsNotReplaced {
				t.Errorf("the summary does not add up: %+v", s)
			}
		})
	}

	t.Run("DefaultPreemption violates the PDB", func(t *testing.T) {
		actual := runJSON[report.Simulation](t, encodeObjects(t, covered), "simulate", "--compare", "-f", writeFile(t, "manifest.yaml", formatWorkload("Deployment", "replicas: 2,", "", "4")))
		if rescheduler, defaultPreemption := actual.Summary, actual.DefaultPreemption.Summary; rescheduler.Evicted != 1 || rescheduler.PDBViolations != 0 || defaultPreemption.Evicted != 2 || defaultPreemption.PDBViolations != 1 {
			t.Errorf("actual %+v, and for DefaultPreemption %+v", rescheduler, defaultPreemption)
		}
	})
}

func TestSimulateRejectsInvalidPod(t *testing.T) {
	deployment := formatWorkload("Deployment", "", "", "2")
	for expected, manifest := range map[string]string{
		"must be less than or equal to cpu limit": strings.Replace(deployment, "limits:", "requests: {cpu: 3}, limits:", 1),
		"LimitRange small: maximum cpu usage":     joinDocuments(deployment, "{apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: [{type: Container, max: {cpu: 1}}]}}"),
		"cpu is too large":                        formatWorkload("Deployment", "", "", "10P"),
	} {
		expectText(t, runPlugin(t, manifest, "simulate", "-f", "-", "--snapshot", exampleCluster).stderr, "standard input: Deployment ", expected)
	}
}

// On equal nodes, and enough of them to be sampled, every choice is a tie.
func TestSimulateIsDeterministic(t *testing.T) {
	cluster, manifest := encodeObjects(t, builders.Node("node").Times(300)), writeFile(t, "manifest.yaml", formatWorkload("Deployment", "replicas: 50,", "", "1"))
	first := formatPlacements(runJSON[report.Simulation](t, cluster, "simulate", "-f", manifest).Run)
	if second := formatPlacements(runJSON[report.Simulation](t, cluster, "simulate", "-f", manifest).Run); len(first) != 50 || !slices.Equal(first, second) {
		t.Errorf("actual %q, and then %q", first, second)
	}
}

func TestSimulateExitCode(t *testing.T) {
	for cpu, expected := range map[string]int{"1": 0, "4": exitFindings, "99": exitFindings} {
		args := []string{"simulate", "-f", "-", "--snapshot", exampleCluster}
		manifest := formatWorkload("Deployment", "", "", cpu)
		if with, without := runPlugin(t, manifest, append(args, "--exit-code")...), runPlugin(t, manifest, args...); with.status != expected || without.status != 0 {
			t.Errorf("%s CPUs: status %d with --exit-code and %d without, expected %d and 0", cpu, with.status, without.status, expected)
		}
	}
}

func TestProgressShowsOnlyInLongRuns(t *testing.T) {
	var log strings.Builder
	clock := testingclock.NewFakeClock(takenAt)
	p := newProgress(&log, false, clock)
	for placed := range 8 {
		p.update(false, report.Summary{Created: 9, Placed: placed})
		clock.Step(time.Second)
	}
	p.clear()
	if expected := "Simulating: 2 of 9 placed, 0 evicted, 0 placed again\nSimulating: 7 of 9 placed, 0 evicted, 0 placed again\n"; log.String() != expected {
		t.Errorf("actual %q, expected %q", log.String(), expected)
	}
}
