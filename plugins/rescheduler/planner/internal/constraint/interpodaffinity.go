package constraint

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

var interPodAffinity = filter{name: interpodaffinity.Name, newGenerator: newAntiAffinityGenerator}

// newAntiAffinityGenerator covers the pods in a node's topology domains that match
// the preemptor's anti-affinity, and those whose anti-affinity matches the preemptor.
func newAntiAffinityGenerator(ctx context.Context, s *Set) (generator, error) {
	queries, err := newAntiAffinityQueries(ctx, s)
	if err != nil {
		return nil, err
	}
	pod := s.Runner.Pod
	bits, namespaceLabels := nodeindex.HashLabels(pod), getNamespaceLabels(ctx, s, pod.Namespace)
	matchesPreemptor := func(t nodeindex.AntiAffinityTerm) bool {
		return bits.MayContain(t.Bits) && t.Term.Matches(pod, namespaceLabels)
	}
	keys, podsByDomain, err := indexExistingTerms(s.View, matchesPreemptor)
	if err != nil {
		return nil, err
	}
	return func(_ context.Context, n *nodeindex.Node) (covers []Cover) {
		for _, query := range queries {
			_, pods := query.FindInDomain(s.View, n)
			covers = appendFullCover(covers, pods, interpodaffinity.ErrReasonAntiAffinityRulesNotMatch)
		}
		const message = interpodaffinity.ErrReasonExistingAntiAffinityRulesNotMatch
		for _, key := range keys {
			if value, labeled := n.Info.Node().Labels[key]; labeled {
				covers = appendFullCover(covers, podsByDomain[topologyPair{key, value}], message)
			}
		}
		var pods []*nodeindex.Pod
		for _, t := range n.LabelIndex().HostnameTerms {
			if matchesPreemptor(t) && labels.Set(n.Info.Node().Labels).Has(v1.LabelHostname) {
				pods = appendOnce(pods, t.Pod)
			}
		}
		return appendFullCover(covers, pods, message)
	}, nil
}

func newAntiAffinityQueries(ctx context.Context, s *Set) (queries []*nodeindex.DomainQuery, _ error) {
	info, err := upstream.NewPodInfo(s.Runner.Pod)
	if err != nil {
		return nil, fmt.Errorf("parsing the affinity of pod %s: %w", klog.KObj(s.Runner.Pod), err)
	}
	for _, term := range info.GetRequiredAntiAffinityTerms() {
		usesNamespaceLabels := !term.NamespaceSelector.Empty() && !labels.MatchesNothing(term.NamespaceSelector)
		matches := func(p *nodeindex.Pod) bool {
			var namespaceLabels labels.Set
			if usesNamespaceLabels {
				namespaceLabels = getNamespaceLabels(ctx, s, p.Object.Namespace)
			}
			return term.Matches(p.Object, namespaceLabels)
		}
		queries = append(queries, &nodeindex.DomainQuery{TopologyKey: term.TopologyKey, Bits: nodeindex.HashSelector(term.Selector), Matches: matches})
	}
	return queries, nil
}

type topologyPair struct{ key, value string }

// indexExistingTerms finds the pods with a matching term on a topology key other than the hostname.
func indexExistingTerms(view *nodeindex.View, matches func(nodeindex.AntiAffinityTerm) bool) (keys []string, _ map[topologyPair][]*nodeindex.Pod, _ error) {
	infos, err := view.Snapshot.HavePodsWithRequiredAntiAffinityList()
	if err != nil {
		return nil, nil, fmt.Errorf("listing the nodes with required anti-affinity: %w", err)
	}
	podsByDomain := map[topologyPair][]*nodeindex.Pod{}
	for _, info := range infos {
		for _, t := range view.LoadNode(info).LabelIndex().OtherTerms {
			if !matches(t) {
				continue
			}
			key := t.Term.TopologyKey
			if value, labeled := info.Node().Labels[key]; labeled {
				podsByDomain[topologyPair{key, value}] = appendOnce(podsByDomain[topologyPair{key, value}], t.Pod)
				if !slices.Contains(keys, key) {
					keys = append(keys, key)
				}
			}
		}
	}
	return keys, podsByDomain, nil
}

// appendOnce relies on the terms of a pod being adjacent.
func appendOnce(pods []*nodeindex.Pod, p *nodeindex.Pod) []*nodeindex.Pod {
	if len(pods) > 0 && pods[len(pods)-1] == p {
		return pods
	}
	return append(pods, p)
}

func getNamespaceLabels(ctx context.Context, s *Set, namespace string) labels.Set {
	return interpodaffinity.GetNamespaceLabelsSnapshot(klog.FromContext(ctx), namespace, s.Namespaces)
}
