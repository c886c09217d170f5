package scheduler

import (
	"cmp"
	"slices"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	kubelettypes "k8s.io/kubernetes/pkg/kubelet/types"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

// invariantChecker checks each eviction in newChurnCluster against the rules. It derives each
// victim's preemptor from the scheduler's requests, and shares no code with the scheduler.
type invariantChecker struct {
	t *testing.T
	c *clustertest.Cluster

	mu sync.Mutex
	// roundByVictim is the last round that named each victim.
	roundByVictim map[types.UID]*round
	// removing holds the names that the scheduler has asked to remove.
	removing map[string]bool
	// rounds lists when each pod, or the unbindable controller, began those that evicted.
	rounds map[types.UID][]*round
	// placements are the bindings and nominations that the scheduler has requested.
	placements    []placement
	overridden    map[string][]time.Time
	evictionCount int
}

type round struct {
	preemptor *v1.Pod
	node      string
	victims   []types.UID
	// evictedAt is zero until the first eviction.
	evictedAt  time.Time
	recordedAt time.Time
}

type placement struct {
	pod  *v1.Pod
	node string
	time time.Time
}

func startInvariantChecker(t *testing.T, c *clustertest.Cluster, proxy *faultproxy.Proxy) *invariantChecker {
	r := &invariantChecker{
		t: t, c: c, roundByVictim: map[types.UID]*round{}, removing: map[string]bool{},
		rounds: map[types.UID][]*round{}, overridden: map[string][]time.Time{},
	}
	proxy.Inject(recordsRound, faultproxy.Fault{Before: r.recordRound})
	for _, removal := range []faultproxy.Match{faultproxy.MatchRequest("delete", "pods"), faultproxy.MatchRequest("create", "pods/eviction")} {
		proxy.Inject(removal, faultproxy.Fault{Before: func(request faultproxy.Request) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.removing[request.Name] = true
		}})
	}
	proxy.Inject(faultproxy.MatchRequest("create", "pods/binding"), faultproxy.Fault{After: r.recordPlacement})
	proxy.Inject(setsNomination, faultproxy.Fault{After: r.recordPlacement})
	c.Recorder.OnEviction(r.checkEviction)
	return r
}

func (r *invariantChecker) countEvictions() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.evictionCount
}

func (r *invariantChecker) recordRound(request faultproxy.Request) {
	record := parseRecord(request)
	preemptor, err := r.c.Client.CoreV1().Pods(request.Namespace).Get(r.t.Context(), request.Name, metav1.GetOptions{})
	if err != nil {
		return // The write fails too.
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := r.roundByVictim[record.Victims[0]]; last != nil && last.preemptor.UID == preemptor.UID && slices.Equal(last.victims, record.Victims) {
		return
	}
	next := &round{preemptor: preemptor, node: record.Node, victims: record.Victims, recordedAt: record.Time}
	for _, victim := range record.Victims {
		r.roundByVictim[victim] = next
	}
}

func (r *invariantChecker) recordPlacement(request faultproxy.Request) {
	pod, err := r.c.Client.CoreV1().Pods(request.Namespace).Get(r.t.Context(), request.Name, metav1.GetOptions{})
	if err != nil {
		return // The pod was deleted.
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.placements = append(r.placements, placement{pod, cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName), time.Now()})
}

// isDisplaced reports whether a pod of at least the preemptor's priority may have taken a round's capacity.
func (r *invariantChecker) isDisplaced(round *round) bool {
	preemptor := round.preemptor
	reachesOtherNodes := preemptor.Spec.Affinity != nil || len(preemptor.Spec.TopologySpreadConstraints) > 0
	return slices.ContainsFunc(r.placements, func(p placement) bool {
		conflicts := p.node == round.node || reachesOtherNodes && p.pod.Labels[kindLabel] == preemptor.Labels[kindLabel]
		return conflicts && p.pod.UID != preemptor.UID && *p.pod.Spec.Priority >= *preemptor.Spec.Priority && p.time.After(round.recordedAt)
	})
}

func (r *invariantChecker) checkEviction(eviction controlplane.Eviction) {
	r.mu.Lock()
	defer r.mu.Unlock()
	victim, round := eviction.Pod, r.roundByVictim[eviction.Pod.UID]
	if !r.removing[victim.Name] {
		return
	}
	r.evictionCount++
	if round == nil {
		r.t.Errorf("%s was evicted with no record", victim.Name)
		return
	}
	preemptor := round.preemptor
	for rule, violated := range map[string]bool{
		"its priority is not lower":            *victim.Spec.Priority >= *preemptor.Spec.Priority,
		"that pod never preempts":              *preemptor.Spec.PreemptionPolicy == v1.PreemptNever,
		"it is a mirror pod":                   kubelettypes.IsMirrorPod(victim),
		"its node is unreachable":              victim.Spec.NodeName == "unreachable",
		"that pod could not stay on its node":  victim.Spec.NodeName == "draining",
		"its class protects it":                victim.Spec.PriorityClassName == protectedClass.Name && *preemptor.Spec.Priority < 900,
		"that violated its PDB":                r.violatesPDB(victim, preemptor),
		"that pod had reached maxWastedRounds": r.exceedsRounds(round),
	} {
		if violated {
			r.t.Errorf("%s was evicted for %s, although %s", victim.Name, preemptor.Name, rule)
		}
	}
}

func (r *invariantChecker) violatesPDB(victim, preemptor *v1.Pod) bool {
	set := victim.Labels[builders.ReplicaSetLabel]
	minAvailable, covered := minAvailableByReplicaSet[set]
	if !covered || !podutil.IsPodReady(victim) {
		return false
	}
	if *preemptor.Spec.Priority >= builders.ClusterCritical {
		r.overridden[set] = append(r.overridden[set], time.Now())
		return false
	}
	// An override may overtake an eviction that was granted before it.
	r.overridden[set] = slices.DeleteFunc(r.overridden[set], func(at time.Time) bool { return time.Since(at) > 5*time.Second })
	healthy := len(r.overridden[set])
	for _, pod := range r.c.Recorder.Pods() {
		if pod.Labels[builders.ReplicaSetLabel] == set && controlplane.Running().Met(pod) {
			healthy++
		}
	}
	return healthy < int(minAvailable)
}

// exceedsRounds counts a round at its first eviction. A pod that evicts again has wasted
// the round before, unless a peer displaced it. No pod of the unbindable controller ever runs.
func (r *invariantChecker) exceedsRounds(current *round) bool {
	if !current.evictedAt.IsZero() {
		return false
	}
	current.evictedAt = time.Now()
	scope, isUnbindable := current.preemptor.UID, current.preemptor.Labels[kindLabel] == "unbindable"
	if isUnbindable {
		scope = metav1.GetControllerOf(current.preemptor).UID
	}
	wasted := slices.DeleteFunc(r.rounds[scope], func(earlier *round) bool {
		return (!isUnbindable || earlier.preemptor.UID == current.preemptor.UID) && r.isDisplaced(earlier)
	})
	r.rounds[scope] = append(wasted, current)
	if len(wasted) < maxWastedRounds {
		return false
	}
	const tolerance = 10 * time.Second
	return time.Since(wasted[len(wasted)-1].evictedAt)+tolerance < min(5*time.Minute<<(len(wasted)-maxWastedRounds), time.Hour)
}
