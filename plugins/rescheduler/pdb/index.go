package pdb

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// index finds the PDBs that match a pod without trying every selector.
// Each PDB is stored under one label that it requires, if it has any.
type index map[indexKey][]*Budget

type indexKey struct{ namespace, label, value string }

func getIndexKey(b *Budget) indexKey {
	key := indexKey{namespace: b.Namespace}
	if selector := b.object.Spec.Selector; selector != nil && len(selector.MatchLabels) > 0 {
		key.label = slices.Min(slices.Collect(maps.Keys(selector.MatchLabels)))
		key.value = selector.MatchLabels[key.label]
	}
	return key
}

func (x index) add(b *Budget) {
	key := getIndexKey(b)
	x[key] = append(x[key], b)
}

func (x index) remove(b *Budget) {
	key := getIndexKey(b)
	x[key] = slices.DeleteFunc(x[key], func(other *Budget) bool { return other == b })
	if len(x[key]) == 0 {
		delete(x, key)
	}
}

func (x index) findMatching(pod *v1.Pod) []*Budget {
	if len(x) == 0 {
		return nil
	}
	var matching []*Budget
	lookUp := func(label, value string) {
		for _, b := range x[indexKey{pod.Namespace, label, value}] {
			if b.selector.Matches(labels.Set(pod.Labels)) {
				matching = append(matching, b)
			}
		}
	}
	lookUp("", "")
	for label, value := range pod.Labels {
		lookUp(label, value)
	}
	slices.SortFunc(matching, func(a, b *Budget) int { return strings.Compare(a.Name, b.Name) })
	return matching
}
