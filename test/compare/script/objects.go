package script

import (
	"fmt"
	"math"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// RevisionAnnotation carries Event.Revision on the pods of a rollout.
const RevisionAnnotation = "test.kube-rescheduler.dev/revision"

// FirstZone is the zone that FirstZoneOnly selects.
const FirstZone = "a"

const hostPort = 8080

func formatZone(index int) string { return string(rune(FirstZone[0]) + rune(index%ZoneCount)) }

// Node identifies one of a script's nodes.
type Node struct{ Name, Zone string }

// ListNodes returns the nodes. Each name includes the node's zone.
func (s *Script) ListNodes() []Node {
	nodes := make([]Node, s.NodeCount)
	for i := range nodes {
		nodes[i] = Node{fmt.Sprintf("node-%s%d", formatZone(i), i/ZoneCount), formatZone(i)}
	}
	return nodes
}

// BuildNodes returns the API objects of the nodes.
func (s *Script) BuildNodes() builders.Source {
	var nodes builders.Group
	for _, node := range s.ListNodes() {
		nodes = append(nodes, builders.Node(node.Name).Zone(node.Zone).CPU(strconv.Itoa(NodeCPU)))
	}
	return nodes
}

// BuildObjects returns the workload's controller and its PDB, if it has one.
func (w Workload) BuildObjects() builders.Source {
	if w.MaxUnavailable == 0 {
		return w.buildController()
	}
	pdb := builders.PDB(w.Name).Selects(builders.WorkloadLabel, w.Name).MaxUnavailable(int32(w.MaxUnavailable))
	return builders.Group{w.buildController(), pdb}
}

func (w Workload) buildController() builders.Source {
	pod, replicas := w.buildPod(), int32(w.Replicas)
	switch w.Kind {
	case StatefulSet:
		return pod.StatefulSet(replicas).With(func(set *appsv1.StatefulSet) {
			// A preexisting StatefulSet of one replica scales up beyond maxOrderedReplicas.
			if w.Replicas == 1 || w.Replicas > maxOrderedReplicas {
				set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
			}
		})
	case DaemonSet:
		return pod.DaemonSet().With(func(set *appsv1.DaemonSet) {
			set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("34%"))}
		})
	case Job:
		// Evictions count as failures, and must not end the Job.
		return pod.Job(replicas, replicas).With(func(job *batchv1.Job) { job.Spec.BackoffLimit = new(int32(math.MaxInt32)) })
	default:
		return pod.Deployment(replicas).With(func(deployment *appsv1.Deployment) {
			deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{
				MaxSurge: new(intstr.FromString(fmt.Sprintf("%d%%", surgePercent))),
			}
		})
	}
}

func (w Workload) buildPod() *builders.PodBuilder {
	pod := builders.Pod(w.Name).Priority(w.Priority).CPU(strconv.Itoa(w.CPU)).
		GracePeriod(int64(math.Ceil(w.GracePeriod.Seconds()))).StopsAfter(w.GracePeriod)
	if w.UsesSecondScheduler {
		pod.Scheduler(SecondSchedulerName)
	}
	if w.ReadyDelay > 0 {
		pod.ReadyAfter(w.ReadyDelay)
	}
	if w.RunTime > 0 {
		pod.SucceedsAfter(w.RunTime)
	}
	switch w.Constraint {
	case ZoneSpread:
		pod.Spreads(v1.LabelTopologyZone, builders.WorkloadLabel, w.Name)
	case HostSpread:
		pod.Spreads(v1.LabelHostname, builders.WorkloadLabel, w.Name)
	case ZoneAntiAffinity:
		pod.AntiAffinity(v1.LabelTopologyZone, builders.WorkloadLabel, w.AntiAffinityTarget)
	case HostAntiAffinity:
		pod.AntiAffinity(v1.LabelHostname, builders.WorkloadLabel, w.AntiAffinityTarget)
	case HostPort:
		pod.HostPort(hostPort)
	case FirstZoneOnly:
		pod.NodeSelector(v1.LabelTopologyZone, FirstZone)
	}
	return pod
}
