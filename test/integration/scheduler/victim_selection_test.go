package scheduler

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestFindsTheFewCheapVictimsInALargeCluster(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Create(newFullNodes(1000, newLowPriorityPod("costly").Priority(900)), newFullNodes(8, newLowPriorityPod("cheap")))
	c.StartScheduler(controlplane.SchedulerOptions{})

	c.Create(newHighPriorityPod("preemptor").Label("role", "preemptor").Times(8))
	c.WaitForPods(8, "role", "preemptor", controlplane.Running())
	c.ExpectEvicted("cheap-0", "cheap-1", "cheap-2", "cheap-3", "cheap-4", "cheap-5", "cheap-6", "cheap-7")
}

func TestRequeuesWhenAnUnreachableNodeRecovers(t *testing.T) {
	c := acquireCluster(t)
	c.Create(builders.Node("node").Ready(v1.ConditionUnknown), newLowPriorityPod("victim").On("node"), newHighPriorityPod("preemptor"))
	c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("preemptor", controlplane.Unschedulable("their node is unreachable"))
	patchNode(t, c, "node", `{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`, "status")
	c.WaitForPod("preemptor", controlplane.Running())
}

func TestVictimsReplacementIsNotBoundBeforeThePreemptor(t *testing.T) {
	c := acquireCluster(t)
	c.Create(builders.Node("large").Zone("east"), builders.Node("small").Zone("east").CPU("2").Label("size", "small"))
	c.StartScheduler(controlplane.SchedulerOptions{})
	c.Create(newLowPriorityPod("blocker").CPU("1").Label("app", "noisy").NodeSelector("size", "small").NeverStops().ReplicaSet(1))
	blocker := waitForReplicas(t, c, "blocker", 1)[0].Name

	c.Create(newHighPriorityPod("preemptor").AntiAffinity(v1.LabelTopologyZone, "app", "noisy"))
	c.WaitForEvent("preemptor", "Preempting", blocker)
	c.WaitForPods(1, builders.ReplicaSetLabel, "blocker", controlplane.Unschedulable(nomination.MessageAntiAffinity))
	forceDeletePod(t, c, blocker)
	c.WaitForPod("preemptor", controlplane.RunningOn("large"))
	c.WaitForPods(1, builders.ReplicaSetLabel, "blocker", controlplane.Unschedulable("anti-affinity"))
	c.ExpectEvicted(blocker)
}

func TestNoEvictionForADevice(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	const driver = "devices.example.com"
	newClaim := func(name string) (builders.Source, func(*v1.Pod)) {
		requests := []resourcev1.DeviceRequest{{Name: "device", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: driver}}}
		return builders.Of(&resourcev1.ResourceClaim{
				Namespace: metav1.NamespaceDefault, Name: name,
				Spec: resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: requests}},
			}), func(pod *v1.Pod) {
				pod.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "device", ResourceClaimName: &name}}
			}
	}
	first, usesFirst := newClaim("first")
	second, usesSecond := newClaim("second")
	c.Create(
		builders.Node("node"), first, second,
		builders.Of(&resourcev1.DeviceClass{Name: driver}),
		builders.Of(&resourcev1.ResourceSlice{
			Name: "node",
			Spec: resourcev1.ResourceSliceSpec{
				Driver: driver, NodeName: new("node"), Pool: resourcev1.ResourcePool{Name: "node", ResourceSliceCount: 1},
				Devices: []resourcev1.Device{{Name: "only"}},
			},
		}),
		newLowPriorityPod("holder").With(usesFirst),
	)
	c.StartScheduler(controlplane.SchedulerOptions{})
	c.WaitForPod("holder", controlplane.Running())

	// It lacks CPU too, which is the only reason that its first attempt shows.
	c.Create(newHighPriorityPod("preemptor").With(usesSecond))
	expectRejection(t, c, "preemptor", "cannot allocate all claims")
}

func TestNoEvictionForAnAttachSlot(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Create(
		builders.Volume("attached", v1.ReadWriteOnce), builders.Volume("requested", v1.ReadWriteOnce),
		newFullNode("node", newLowPriorityPod("holder").Mounts("attached")),
		builders.Of(&storagev1.CSINode{
			Name: "node",
			Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{
				Name: builders.StorageDriver, NodeID: "node", Allocatable: &storagev1.VolumeNodeResources{Count: ptr.To[int32](1)},
			}}},
		}),
		builders.Of(&storagev1.VolumeAttachment{
			Name: "attached",
			Spec: storagev1.VolumeAttachmentSpec{
				Attacher: builders.StorageDriver, NodeName: "node",
				Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("attached")},
			},
		}),
		newHighPriorityPod("preemptor").Mounts("requested"),
	)
	c.StartScheduler(controlplane.SchedulerOptions{})
	expectRejection(t, c, "preemptor", "exceed max volume count")
}

// expectRejection checks that preemption itself reports the expected reason, and evicts no pod.
func expectRejection(t *testing.T, c *clustertest.Cluster, key, expected string) {
	t.Helper()
	event := c.WaitForEvent(key, "FailedScheduling", "preemption: ")
	if _, message, _ := strings.Cut(event.Message, "preemption: "); !strings.Contains(message, expected) {
		t.Errorf("the pod's message is %q, expected %q", message, expected)
	}
	c.ExpectEvicted()
}
