//go:build linux

// Package kubelet tests upstream's kubelet, with a fake container runtime: it
// checks that the simulated kubelet agrees with it, and runs the scheduler on it.
package kubelet

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

var (
	sharedCluster *controlplane.Cluster
	fixtureCount  atomic.Int32
)

func TestMain(m *testing.M) {
	var err error
	sharedCluster, err = controlplane.Start(context.Background(), controlplane.Options{})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer sharedCluster.Stop()
	m.Run()
}

// fixture is a node and a namespace of sharedCluster, which have the same name and belong to one test.
type fixture struct {
	*testing.T
	name string
}

// runOnBothKubelets runs test in two parallel subtests, each on its own copy of node.
func runOnBothKubelets(t *testing.T, node *builders.NodeBuilder, test func(*fixture)) {
	t.Parallel()
	t.Run("simulated", func(t *testing.T) {
		t.Parallel()
		test(newSimulatedFixture(t, node))
	})
	t.Run("real", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t)
		startHollowKubelet(t, sharedCluster, node.Copy(f.name))
		test(f)
	})
}

func newFixture(t *testing.T) *fixture {
	return &fixture{t, fmt.Sprintf("fixture-%d", fixtureCount.Add(1))}
}

func newSimulatedFixture(t *testing.T, node *builders.NodeBuilder) *fixture {
	t.Helper()
	f := newFixture(t)
	require.NoError(t, sharedCluster.Create(t.Context(), node.Copy(f.name)))
	return f
}

func startHollowKubelet(t *testing.T, c *controlplane.Cluster, node *builders.NodeBuilder) {
	t.Helper()
	kubelet, err := c.StartHollowKubelet(t.Context(), node.Obj())
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("log of the kubelet:\n%s", kubelet.Log())
		}
		kubelet.Stop()
	})
}

// bindPod creates the pod, binds it as a scheduler does, and returns it when it has left the phase Pending.
func (f *fixture) bindPod(builder *builders.PodBuilder) *v1.Pod {
	f.Helper()
	name := builder.Obj().Name
	require.NoError(f.T, sharedCluster.Create(f.Context(), builder.Copy(name).Namespace(f.name)))
	binding := &v1.Binding{Name: name, Target: v1.ObjectReference{Kind: "Node", Name: f.name}}
	require.NoError(f.T, sharedCluster.Client.CoreV1().Pods(f.name).Bind(f.Context(), binding, metav1.CreateOptions{}))
	return f.waitForPod(name, controlplane.PodIs("admitted or rejected", func(pod *v1.Pod) bool { return pod.Status.Phase != v1.PodPending }))
}

// expectAdmitted binds the pod and requires that it runs.
func (f *fixture) expectAdmitted(builder *builders.PodBuilder) *v1.Pod {
	f.Helper()
	pod := f.bindPod(builder)
	if pod.Status.Phase != v1.PodRunning {
		f.Fatalf("pod %s is %s, expected Running", pod.Name, controlplane.Describe(pod))
	}
	return pod
}

// expectRejected binds the pod and requires that it fails with expectedReason.
func (f *fixture) expectRejected(builder *builders.PodBuilder, expectedReason string) {
	f.Helper()
	pod := f.bindPod(builder)
	if pod.Status.Phase != v1.PodFailed || pod.Status.Reason != expectedReason {
		f.Fatalf("pod %s is %s with reason %q, expected Failed with reason %q", pod.Name, controlplane.Describe(pod), pod.Status.Reason, expectedReason)
	}
}

func (f *fixture) deletePod(name string, options metav1.DeleteOptions) {
	f.Helper()
	require.NoError(f.T, sharedCluster.Client.CoreV1().Pods(f.name).Delete(f.Context(), name, options))
}

func (f *fixture) waitForPod(name string, condition controlplane.PodCondition) *v1.Pod {
	f.Helper()
	pod, err := sharedCluster.WaitForPod(f.Context(), f.name+"/"+name, condition)
	require.NoError(f.T, err)
	return pod
}

func (f *fixture) waitUntilTerminal(name string) *v1.Pod {
	f.Helper()
	return f.waitForPod(name, controlplane.PodIs("terminal", podutil.IsPodTerminal))
}

// addFinalizer keeps the pod readable after the kubelet has deleted it.
func addFinalizer(pod *v1.Pod) {
	pod.Finalizers = append(pod.Finalizers, "test.kube-rescheduler.dev/retain")
}

func expectDisruptionReason(t *testing.T, pod *v1.Pod, expectedReason string) {
	t.Helper()
	if _, condition := podutil.GetPodCondition(&pod.Status, v1.DisruptionTarget); condition == nil || condition.Reason != expectedReason {
		t.Errorf("pod %s has DisruptionTarget %v, expected reason %s", pod.Name, condition, expectedReason)
	}
}
