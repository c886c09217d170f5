package cases

import (
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// listFilterCases has one pod that fails a filter, beside unrelated pods that would be cheaper to evict.
func listFilterCases() []Case {
	const gpu = "example.com/gpu"
	newCluster := func(holder *builders.PodBuilder, more ...builders.Source) builders.Group {
		return append(builders.Group{
			builders.Node("node").Resource(gpu, "1"),
			holder.CPU("1").On("node"),
			newReplica("unrelated").Priority(1).CPU("1").On("node").Times(2),
		}, more...)
	}
	small := func() *builders.PodBuilder { return newPreemptor().CPU("1") }
	evictsHolder := expectEviction("node", "holder")
	return []Case{{
		Name:      "a host port",
		Cluster:   newCluster(newReplica("holder").HostPort(80)),
		Preemptor: small().HostPort(80),
		Expected:  evictsHolder,
	}, {
		Name:      "the preemptor's anti-affinity",
		Cluster:   newCluster(newReplica("holder").Label("app", "noisy")),
		Preemptor: small().AntiAffinity(v1.LabelHostname, "app", "noisy"),
		Expected:  evictsHolder,
	}, {
		Name:      "an existing pod's anti-affinity",
		Cluster:   newCluster(newReplica("holder").AntiAffinity(v1.LabelHostname, "app", "noisy")),
		Preemptor: small().Label("app", "noisy"),
		Expected:  evictsHolder,
	}, {
		Name:      "a ReadWriteOncePod claim",
		Cluster:   newCluster(newReplica("holder").Mounts("data"), builders.Volume("data", v1.ReadWriteOncePod)),
		Preemptor: small().Mounts("data"),
		Expected:  evictsHolder,
	}, {
		Name:      "a GPU",
		Cluster:   newCluster(newReplica("holder").Request(gpu, "1")),
		Preemptor: small().Request(gpu, "1"),
		Expected:  evictsHolder,
	}, {
		Name: "the pod limit",
		Cluster: builders.Group{
			builders.Node("node").MaxPods(3),
			newReplica("holder").Priority(1).On("node"),
			newReplica("unrelated").On("node").Times(2),
		},
		Preemptor: small(),
		Expected:  evictsHolder,
	}, {
		Name:      "no pod is evicted while a pod of higher priority holds the port",
		Cluster:   newCluster(newReplica("holder").Priority(2000).HostPort(80)),
		Preemptor: newPreemptor().CPU("2").HostPort(80),
		Expected:  expectRejection("free ports"),
	}, {
		Name: "the pod that the preemptor has affinity to stays",
		Cluster: builders.Group{
			builders.Node("node"),
			newReplica("companion").Priority(1).Label("app", "cache").CPU("2").Age(time.Minute).On("node"),
			newReplica("other").CPU("2").On("node"),
		},
		Preemptor: newPreemptor().CPU("2").Affinity(v1.LabelHostname, "app", "cache"),
		Expected:  expectEviction("node", "other"),
	}}
}
