package snapshot

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// resolveLabelKeys turns matchLabelKeys into requirements. The API server does
// that in its storage layer, which cannot be linked here.
func resolveLabelKeys(pod *v1.Pod) {
	addRequirements := func(selector *metav1.LabelSelector, operator metav1.LabelSelectorOperator, keys []string) {
		for _, key := range keys {
			if value, ok := pod.Labels[key]; ok && selector != nil {
				selector.MatchExpressions = append(selector.MatchExpressions,
					metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			}
		}
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		addRequirements(constraint.LabelSelector, metav1.LabelSelectorOpIn, constraint.MatchLabelKeys)
	}
	for _, term := range listAffinityTerms(pod.Spec.Affinity) {
		addRequirements(term.LabelSelector, metav1.LabelSelectorOpIn, term.MatchLabelKeys)
		addRequirements(term.LabelSelector, metav1.LabelSelectorOpNotIn, term.MismatchLabelKeys)
	}
}

func listAffinityTerms(affinity *v1.Affinity) (terms []v1.PodAffinityTerm) {
	if affinity == nil {
		return nil
	}
	for _, rules := range []*v1.PodAffinity{affinity.PodAffinity, (*v1.PodAffinity)(affinity.PodAntiAffinity)} {
		if rules == nil {
			continue
		}
		terms = append(terms, rules.RequiredDuringSchedulingIgnoredDuringExecution...)
		for _, weighted := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, weighted.PodAffinityTerm)
		}
	}
	return terms
}
