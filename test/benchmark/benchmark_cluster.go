package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"kube-rescheduler.dev/rescheduler/test/framework/fakecluster"
)

// garbageLimit is how much may be allocated between two collections.
const garbageLimit = 1 << 30

// benchmarkCluster simulates the API server, the kubelets and the disruption controller.
type benchmarkCluster struct {
	*fakecluster.Cluster
	addedPodCount int
	collectedAt   uint64
}

func newBenchmarkCluster(ctx context.Context, configuration string, factory frameworkruntime.PluginFactory, objects []apiruntime.Object) (*benchmarkCluster, error) {
	r, err := fakecluster.Start(ctx, configuration, factory, objects...)
	if err != nil {
		return nil, err
	}
	// The plugin starts in the background, and asks for the server's version last.
	isVersionRequest := func(action clienttesting.Action) bool { return action.Matches("get", "version") }
	for configuration != fakecluster.DefaultPreemptionProfile && !slices.ContainsFunc(r.Actions(), isVersionRequest) {
		runtime.Gosched()
	}
	return &benchmarkCluster{Cluster: r}, r.Sync(ctx)
}

// addPendingPod sends the scheduler a pending pod, after changing one pod on each of
// the given share of nodes.
func (c *benchmarkCluster) addPendingPod(ctx context.Context, pod *v1.Pod, churn float64) error {
	infos, err := c.Snapshot.NodeInfos().List()
	if err != nil {
		return err
	}
	changed := int(churn * float64(len(infos)))
	for i := range changed {
		if pods := infos[(c.addedPodCount*changed+i)%len(infos)].GetPods(); len(pods) > 0 {
			c.Update(pods[0].GetPod().DeepCopy())
		}
	}
	c.addedPodCount++
	c.Add(pod)
	c.ClearActions()

	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	if allocated[0].Value.Uint64()-c.collectedAt > garbageLimit || c.collectedAt == 0 {
		c.collectedAt = allocated[0].Value.Uint64()
		runtime.GC()
	}
	return c.Sync(ctx)
}

// completePreemption applies a result of PostFilter. It returns the node on which
// pod now fits and the pods that it has removed, or "" if pod was rejected.
func (c *benchmarkCluster) completePreemption(ctx context.Context, pod *v1.Pod, nomination *fwk.PostFilterResult, status *fwk.Status) (string, []*v1.Pod, error) {
	if status.IsRejected() {
		return "", nil, nil
	}
	if !status.IsSuccess() {
		return "", nil, status.AsError()
	}
	victims, err := c.collectVictims(ctx, pod)
	if err != nil {
		return "", nil, err
	}
	if len(victims) == 0 {
		return "", nil, fmt.Errorf("%s was nominated with no victims, although nothing is terminating", pod.Name)
	}
	return nomination.NominatedNodeName, victims, c.verifyFit(ctx, pod, nomination.NominatedNodeName)
}

// collectVictims waits for a preemptor's evictions, and removes those pods.
func (c *benchmarkCluster) collectVictims(ctx context.Context, preemptor *v1.Pod) (victims []*v1.Pod, err error) {
	for _, gate := range c.Profile.PreEnqueuePlugins() {
		for !gate.PreEnqueue(ctx, preemptor).IsSuccess() {
			runtime.Gosched()
		}
	}
	for len(c.Removed) > 0 {
		name := <-c.Removed
		victim, err := c.Profile.SharedInformerFactory().Core().V1().Pods().Lister().Pods(name.Namespace).Get(name.Name)
		if err != nil {
			return nil, err
		}
		if err := c.recordDisruption(victim); err != nil {
			return nil, err
		}
		c.Delete(victim.DeepCopy())
		victims = append(victims, victim)
	}
	return victims, c.Sync(ctx)
}

// recordDisruption lists victim in its PDBs' status and leaves disruptionsAllowed unchanged, as if the
// replacement ran at once.
func (c *benchmarkCluster) recordDisruption(victim *v1.Pod) error {
	pdbs, err := c.Profile.SharedInformerFactory().Policy().V1().PodDisruptionBudgets().Lister().
		PodDisruptionBudgets(victim.Namespace).List(labels.Everything())
	for _, b := range pdbs {
		if b.Spec.Selector.MatchLabels[appLabel] == victim.Labels[appLabel] {
			b = b.DeepCopy()
			b.Status = policyv1.PodDisruptionBudgetStatus{
				DisruptionsAllowed: b.Status.DisruptionsAllowed, DisruptedPods: map[string]metav1.Time{victim.Name: metav1.Now()},
			}
			c.Update(b)
		}
	}
	return err
}

// verifyFit fails a run in which evictions did not free enough capacity.
func (c *benchmarkCluster) verifyFit(ctx context.Context, pod *v1.Pod, node string) error {
	state := framework.NewCycleState()
	_, status, _ := c.Profile.RunPreFilterPlugins(ctx, state, pod)
	info, err := c.Snapshot.NodeInfos().Get(node)
	if err != nil {
		return err
	}
	if status.IsSuccess() {
		status = c.Profile.RunFilterPlugins(ctx, state, pod, info)
	}
	if !status.IsSuccess() {
		return fmt.Errorf("%s does not fit %s with its victims gone: %s", pod.Name, node, status.Message())
	}
	return nil
}

// bindOrDeletePod runs a pod on a node, or deletes it if it has none.
func (c *benchmarkCluster) bindOrDeletePod(pod *v1.Pod, node string) {
	pod = pod.DeepCopy()
	if node == "" {
		c.Delete(pod)
		return
	}
	pod.Spec.NodeName, pod.Status.Phase = node, v1.PodRunning
	pod.Status.StartTime = &metav1.Time{Time: epoch.Add(time.Duration(c.addedPodCount) * time.Second)}
	c.Update(pod)
}
