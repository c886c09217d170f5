package scheduler

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

// waitForHolds waits until the cluster has exactly the expected number of placeholders, all nominated.
func waitForHolds(t *testing.T, c *clustertest.Cluster, expected int) (placeholders []v1.Pod) {
	t.Helper()
	c.Wait(fmt.Sprintf("%d holds", expected), func(ctx context.Context) error {
		pods, err := c.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: hold.Key})
		if err != nil {
			return err
		}
		placeholders = pods.Items
		var nodes []string
		for i := range placeholders {
			nodes = append(nodes, placeholders[i].Status.NominatedNodeName)
		}
		if len(nodes) != expected || slices.Contains(nodes, "") {
			return fmt.Errorf("the placeholders are nominated to %q", nodes)
		}
		return nil
	})
	return placeholders
}

func expectMetric(t *testing.T, s *clustertest.Scheduler, expected float64, name string, labels ...string) {
	t.Helper()
	metrics := s.Metrics()
	if len(metrics[name]) == 0 {
		t.Errorf("the scheduler does not serve %s", name)
	} else if actual := metrics.Sum(name, labels...); actual != expected {
		t.Errorf("%s%v is %v, expected %v", name, labels, actual, expected)
	}
}

// isMarkedPreempted is met by a pod that has DefaultPreemption's condition.
func isMarkedPreempted() controlplane.PodCondition {
	return isTerminatingWithReason(v1.PodReasonPreemptionByScheduler)
}

// isMarkedEvicted is met by a pod that was deleted through the Eviction API.
func isMarkedEvicted() controlplane.PodCondition {
	return isTerminatingWithReason("EvictionByEvictionAPI")
}

func isTerminatingWithReason(reason string) controlplane.PodCondition {
	return controlplane.PodIs("terminating with DisruptionTarget reason "+reason, func(pod *v1.Pod) bool {
		_, target := podutil.GetPodCondition(&pod.Status, v1.DisruptionTarget)
		return pod.DeletionTimestamp != nil && target != nil && target.Reason == reason
	})
}

func isPaused() controlplane.PodCondition { return controlplane.Unschedulable("paused until") }

func isEither(a, b controlplane.PodCondition) controlplane.PodCondition {
	return controlplane.PodCondition{Description: a.Description + " or " + b.Description, Met: func(pod *v1.Pod) bool { return a.Met(pod) || b.Met(pod) }}
}

// expectBackoff checks that retries were at least a second apart. Load can only lengthen the intervals.
func expectBackoff(t *testing.T, retries []faultproxy.Request) {
	t.Helper()
	for i := 1; i < len(retries); i++ {
		if gap := retries[i].Time.Sub(retries[i-1].Time); gap < time.Second {
			t.Errorf("%v was retried after %v", retries[i-1], gap)
		}
	}
}

func waitForZero(c *clustertest.Cluster, s *clustertest.Scheduler, metric string) {
	c.Wait(metric+" to be zero", func(context.Context) error {
		if n := s.Metrics().Sum(metric); n != 0 {
			return fmt.Errorf("the value is %v", n)
		}
		return nil
	})
}
