package scheduler

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

var (
	churnDuration = flag.Duration("churn", 20*time.Second, "how long TestChurn runs at least")
	seed          = flag.Uint64("seed", 1, "the seed of TestChurn's changes; their timing is not seeded")
)

const (
	churnNodeCount = 10
	// minChurnEvictions keeps a slow machine from passing the test with too few.
	minChurnEvictions = 30
	kindLabel         = "kind"
)

// churnGenerator keeps a small cluster oversubscribed with pods of every kind that has a rule.
type churnGenerator struct {
	*rand.Rand
	t             *testing.T
	c             *clustertest.Cluster
	scheduler     *clustertest.Scheduler
	createdCount  int
	unbindablePod string
}

var protectedClass = newProtectedClass("protected", "900", "-1")

func TestChurn(t *testing.T) {
	t.Parallel()
	t.Logf("seed %d", *seed)
	c := clustertest.Start(t)
	c.Prepare()
	c.Kubelet.RejectPods(func(pod *v1.Pod) bool { return pod.Labels[kindLabel] == "unbindable" })
	c.Create(newChurnCluster())
	c.StartScheduler(controlplane.SchedulerOptions{
		Binary: controlplane.Stock,
		Config: "profiles: [{schedulerName: " + otherSchedulerName + ", plugins: {postFilter: {disabled: [{name: DefaultPreemption}]}}}]",
	})
	proxy := c.StartProxy()
	checker := startInvariantChecker(t, c, proxy)
	g := &churnGenerator{Rand: rand.New(rand.NewPCG(*seed, 0)), t: t, c: c}
	g.scheduler = c.StartScheduler(controlplane.SchedulerOptions{Connection: proxy.Connection()})

	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for end := time.Now().Add(*churnDuration); !t.Failed() && (time.Now().Before(end) || checker.countEvictions() < minChurnEvictions); <-ticker.C {
		if time.Since(end) > 3*time.Minute {
			t.Fatalf("there were only %d evictions", checker.countEvictions())
		}
		g.applyRandomChange()
	}
	t.Logf("%d pods were created and %d evictions checked", g.createdCount, checker.countEvictions())

	for _, pod := range g.listPods(func(*v1.Pod) bool { return true }) {
		g.deletePod(pod)
	}
	waitForHolds(t, c, 0)
}

func newChurnCluster() builders.Source {
	tolerant := newLowPriorityPod("").Tolerate("")
	group := builders.Group{
		builders.Of(protectedClass),
		builders.Node("unreachable").Ready(v1.ConditionUnknown), tolerant.Copy("immovable").On("unreachable"),
		builders.Node("draining").Taint("draining", v1.TaintEffectNoExecute), tolerant.Copy("tolerant").On("draining"),
		newLowPriorityPod("foreign").CPU("1").Scheduler(otherSchedulerName).StopsAfter(time.Second).ReplicaSet(6),
		newLowPriorityPod("batch").CPU("1").Priority(2).ReplicaSet(10),
	}
	for i := range churnNodeCount {
		node := fmt.Sprint("node-", i)
		group = append(group, builders.Node(node).CPU("5").Zone(fmt.Sprint("zone-", i%3)), builders.Pod("mirror-"+node).Mirror().CPU("1").On(node))
	}
	for name, minAvailable := range minAvailableByReplicaSet {
		group = append(group,
			newLowPriorityPod(name).CPU("1").Priority(50).StopsAfter(300*time.Millisecond).ReplicaSet(minAvailable+2),
			builders.PDB(name).Selects(builders.ReplicaSetLabel, name).MinAvailable(minAvailable))
	}
	return group
}

// minAvailableByReplicaSet is the minAvailable of each ReplicaSet that has a PDB.
var minAvailableByReplicaSet = map[string]int32{"web": 4, "database": 2}

func (g *churnGenerator) applyRandomChange() {
	own := g.listPods(func(pod *v1.Pod) bool { return pod.DeletionTimestamp == nil && pod.Labels[kindLabel] != "unbindable" })
	switch n := g.IntN(200); {
	case n == 0:
		g.scheduler.Restart()
	case n < 8:
		g.replaceUnbindablePod()
	case n < 12:
		patch := fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, g.IntN(4) == 0)
		_, err := g.c.Client.CoreV1().Nodes().Patch(g.t.Context(), fmt.Sprint("node-", g.IntN(churnNodeCount)), types.MergePatchType, patch, metav1.PatchOptions{})
		require.NoError(g.t, err)
	case g.IntN(24) < len(own):
		g.deletePod(own[g.IntN(len(own))])
	default:
		g.c.Create(g.newRandomPod())
	}
}

func (g *churnGenerator) newPod(kind string) *builders.PodBuilder {
	g.createdCount++
	return builders.Pod(fmt.Sprintf("%s-%d", kind, g.createdCount)).Label(kindLabel, kind).
		Priority(int32(100*(1+g.IntN(10)))).CPU(fmt.Sprint(1+g.IntN(4))).
		StopsAfter(time.Duration(g.IntN(1000))*time.Millisecond).
		TolerateFor("draining", 300)
}

func (g *churnGenerator) newRandomPod() *builders.PodBuilder {
	switch g.IntN(16) {
	case 0:
		return g.newPod("critical").Priority(builders.ClusterCritical)
	case 1:
		return g.newPod("non-preempting").NeverPreempts()
	case 2, 3:
		return g.newPod("protected").CPU("1").PriorityClass(protectedClass)
	case 4:
		return g.newPod("exclusive").AntiAffinity(v1.LabelTopologyZone, kindLabel, "exclusive")
	case 5:
		return g.newPod("spread").Spreads(v1.LabelTopologyZone, kindLabel, "spread")
	case 6:
		return g.newPod("host-port").HostPort(80)
	default:
		return g.newPod("plain")
	}
}

// replaceUnbindablePod simulates a controller whose one pod the kubelet always rejects.
func (g *churnGenerator) replaceUnbindablePod() {
	if g.unbindablePod == "" || controlplane.Failed().Met(g.c.Recorder.Pod(g.unbindablePod)) {
		pod := g.newPod("unbindable").CPU("4").Priority(2000).OwnedBy("ReplicaSet", "unbindable")
		g.unbindablePod = pod.Obj().Name
		g.c.Create(pod)
	}
}

// listPods returns the generated pods for which match is true.
func (g *churnGenerator) listPods(match func(*v1.Pod) bool) []*v1.Pod {
	return slices.DeleteFunc(g.c.Recorder.Pods(), func(pod *v1.Pod) bool { return pod.Labels[kindLabel] == "" || !match(pod) })
}

func (g *churnGenerator) deletePod(pod *v1.Pod) {
	if err := g.c.Client.CoreV1().Pods(pod.Namespace).Delete(g.t.Context(), pod.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		require.NoError(g.t, err)
	}
}
