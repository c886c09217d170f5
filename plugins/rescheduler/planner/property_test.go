package planner_test

import (
	"flag"
	"math"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	fwk "k8s.io/kube-scheduler/framework"
	pluginnames "k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/solver"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

var seeds = flag.Uint64("seeds", 400, "random clusters for each property")

// forRandomClusters calls check with each decision, once it has found that the
// plan is allowed, of the correct cost, and accepted by filters run from scratch.
func forRandomClusters(t *testing.T, s clusterShape, check func(h *harness, seed uint64, request planner.Request, actual *planner.Plan)) {
	t.Parallel()
	h := startHarness(t, "")
	plans := 0
	for seed := range *seeds {
		cluster, pod := generateCluster(seed, s)
		h.setCluster(cluster)
		request := h.newRequest(pod)
		if request == nil {
			continue
		}
		// A system-critical pod would otherwise trade cost for time.
		request.PreferWaiting = true
		decision, err := h.planner.Plan(h.context(), *request)
		h.must(err)
		actual := decision.Plan
		check(h, seed, *request, actual)
		if actual == nil {
			explained := 0
			for _, o := range decision.Reasons {
				explained += o.NodeCount
			}
			if explained != decision.NodeCount {
				t.Errorf("seed %d: the reasons do not add up: %s", seed, decision.Message())
			}
			continue
		}
		plans++
		if cost, allowed := h.computeReferenceCost(pod, actual.Victims); !allowed || cost != actual.Cost {
			t.Errorf("seed %d: %v cost %+v (allowed: %t), and the plan says %+v", seed, listNames(actual.Victims), cost, allowed, actual.Cost)
		}
		if !slices.Contains(h.listFeasibleNodes(pod, slices.Concat(actual.Victims, actual.Terminating)), actual.Node) {
			t.Errorf("seed %d: the pod does not fit %s without %v and %v", seed, actual.Node, listNames(actual.Victims), listNames(actual.Terminating))
		}
	}
	if plans < int(*seeds)/5 {
		t.Errorf("only %d clusters had a plan: the generator tests too little", plans)
	}
}

// listFeasibleNodes lists the nodes that take pod once others are gone. Its topology spread
// and anti-affinity are checked on a cluster in which the nominated pods are bound.
func (h *harness) listFeasibleNodes(pod *v1.Pod, removed []*v1.Pod) []string {
	withoutSpread := pod.DeepCopy()
	withoutSpread.Spec.TopologySpreadConstraints = nil
	nodes, err := h.ListFeasibleNodes(h.context(), withoutSpread, removed, nil)
	h.must(err)

	// No nominated pod precedes this priority, so none is counted twice.
	topologyOnly := &v1.Pod{ObjectMeta: pod.ObjectMeta, Spec: v1.PodSpec{
		Priority: new(int32(math.MaxInt32)), TopologySpreadConstraints: pod.Spec.TopologySpreadConstraints,
	}}
	if affinity := pod.Spec.Affinity; affinity != nil {
		topologyOnly.Spec.Affinity = &v1.Affinity{PodAntiAffinity: affinity.PodAntiAffinity}
	}
	var bound []*v1.Pod
	for _, other := range listObjects[*v1.Pod](h) {
		if node := other.Status.NominatedNodeName; node != "" && *other.Spec.Priority >= *pod.Spec.Priority {
			other = other.DeepCopy()
			other.UID, other.Spec.NodeName = other.UID+"-bound", node
			bound = append(bound, other)
		}
	}
	topologyNodes, err := h.ListFeasibleNodes(h.context(), topologyOnly, removed, bound, pluginnames.PodTopologySpread, pluginnames.InterPodAffinity)
	h.must(err)
	return slices.DeleteFunc(nodes, func(node string) bool { return !slices.Contains(topologyNodes, node) })
}

func listObjects[T any](h *harness) (found []T) {
	for _, object := range h.objects {
		if o, ok := object.(T); ok {
			found = append(found, o)
		}
	}
	return found
}

func isWithinHorizon(pod *v1.Pod) bool {
	return pod.DeletionTimestamp != nil && pod.DeletionTimestamp.Sub(now) == 10*time.Second
}

// computeReferenceCost applies the documented rules and order, sharing no code with the planner.
func (h *harness) computeReferenceCost(preemptor *v1.Pod, victims []*v1.Pod) (cost planner.Cost, allowed bool) {
	cost, allowed = solver.ZeroCost, true
	for _, victim := range victims {
		priority := *victim.Spec.Priority
		stuck := victim.DeletionTimestamp != nil && victim.DeletionTimestamp.Time.Before(now)
		allowed = allowed && priority < *preemptor.Spec.Priority && !stuck && !isWithinHorizon(victim)
		cost.Priority = max(cost.Priority, int64(priority))
		cost.Weight += solver.Weight(priority)
	}
	cost.Disruption = h.computeReferenceDisruption(victims)
	for _, b := range listObjects[*policyv1.PodDisruptionBudget](h) {
		used := 0
		for _, victim := range victims {
			if victim.DeletionTimestamp == nil && victim.Namespace == b.Namespace && victim.Labels["app"] == b.Spec.Selector.MatchLabels["app"] {
				used++
			}
		}
		cost.Violations += max(0, used-int(b.Status.DisruptionsAllowed))
	}
	return cost, allowed && (cost.Violations == 0 || *preemptor.Spec.Priority >= builders.ClusterCritical)
}

// findCheaperPlan tries every allowed set of pods that costs less, on node or, if that is "", in the cluster.
func (h *harness) findCheaperPlan(pod *v1.Pod, limit planner.Cost, node string) (victims []*v1.Pod, found bool) {
	var candidates, terminating []*v1.Pod
	for _, p := range listObjects[*v1.Pod](h) {
		if isWithinHorizon(p) {
			terminating = append(terminating, p)
		} else if p.Spec.NodeName != "" && (node == "" || p.Spec.NodeName == node) {
			candidates = append(candidates, p)
		}
	}
	for mask := range 1 << len(candidates) {
		victims = victims[:0]
		for i, p := range candidates {
			if mask>>i&1 == 1 {
				victims = append(victims, p)
			}
		}
		if cost, allowed := h.computeReferenceCost(pod, victims); allowed && cost.Compare(limit) < 0 && len(h.listFeasibleNodes(pod, slices.Concat(victims, terminating))) > 0 {
			return victims, true
		}
	}
	return nil, false
}

func compareWithBruteForce(h *harness, seed uint64, request planner.Request, actual *planner.Plan) {
	// The filters accept a pod with affinity to its own kind once all of that
	// kind are gone. The planner does not evict them to that end.
	if affinity := request.Pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil &&
		affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector.MatchLabels["app"] == request.Pod.Labels["app"] {
		return
	}
	cost := solver.InfiniteCost
	if actual != nil {
		cost = actual.Cost
		if !actual.Optimal {
			return
		}
	}
	if better, found := h.findCheaperPlan(request.Pod, cost, ""); found {
		h.t.Errorf("seed %d: evicting %v beats the plan of cost %+v", seed, listNames(better), cost)
	}
}

func TestResourcePlansMatchBruteForce(t *testing.T) {
	forRandomClusters(t, clusterShape{nodes: 2, podsPerNode: 4, gangs: true, terminating: true}, compareWithBruteForce)
}

func TestPlansOnManyNodesMatchBruteForce(t *testing.T) {
	forRandomClusters(t, clusterShape{nodes: 30, podsPerNode: 7, gangs: true}, func(h *harness, seed uint64, request planner.Request, actual *planner.Plan) {
		limit := solver.InfiniteCost
		if actual != nil {
			limit = actual.Cost
		}
		for _, node := range listObjects[*v1.Node](h) {
			if better, found := h.findCheaperPlan(request.Pod, limit, node.Name); found {
				h.t.Errorf("seed %d: evicting %v beats the plan of cost %+v", seed, listNames(better), limit)
			}
		}
	})
}

func TestTopologyPlansMatchBruteForce(t *testing.T) {
	forRandomClusters(t, clusterShape{nodes: 4, podsPerNode: 2, terminating: true, topology: true}, compareWithBruteForce)
}

func TestTopologyPlansPassFreshFilters(t *testing.T) {
	forRandomClusters(t, clusterShape{nodes: 12, podsPerNode: 8, gangs: true, terminating: true, topology: true},
		func(*harness, uint64, planner.Request, *planner.Plan) {})
}

func TestNeverWorseThanDefaultPreemptionOnAnyNode(t *testing.T) {
	forRandomClusters(t, clusterShape{nodes: 10, podsPerNode: 24, topology: true}, func(h *harness, seed uint64, request planner.Request, actual *planner.Plan) {
		nodes, err := request.Statuses.NodesForStatusCode(h.Snapshot.NodeInfos(), fwk.Unschedulable)
		h.must(err)
		if len(nodes) == 0 {
			return
		}
		candidates, _, err := h.defaultPreemption.Evaluator.DryRunPreemption(h.context(), request.State, request.Pod, nodes,
			listObjects[*policyv1.PodDisruptionBudget](h), 0, int32(len(nodes))+1)
		h.must(err)
		for _, c := range candidates {
			if cost, allowed := h.computeReferenceCost(request.Pod, c.Victims().Pods); allowed && (actual == nil || cost.Compare(actual.Cost) < 0) &&
				slices.Contains(h.listFeasibleNodes(request.Pod, c.Victims().Pods), c.Name()) {
				t.Errorf("seed %d: DefaultPreemption's %v on %s, at %+v, beats the plan", seed, listNames(c.Victims().Pods), c.Name(), cost)
			}
		}
	})
}
