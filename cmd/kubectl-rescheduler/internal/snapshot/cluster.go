// Package snapshot holds the objects of a cluster as its API server would serve them to the scheduler,
// whether they were fetched or written by hand.
package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Entry is an object that has been through Prepare, and where it was read.
type Entry struct {
	Object Object
	Source string
	// applied marks what Apply has added.
	applied bool
}

// WrapError prefixes err with the entry's source and object.
func (e Entry) WrapError(err error) error {
	return fmt.Errorf("%s: %s: %w", e.Source, Describe(e.Object), err)
}

// Origin is what is known of a cluster that was fetched whole.
type Origin struct {
	TakenAt time.Time
	// ServerVersion is the minor version that the API server emulates, which is usually its own.
	ServerVersion string
	// Forbidden names the kinds that the user was not allowed to list.
	Forbidden []string
}

// Cluster is a cluster at one moment. Its objects must not be changed.
type Cluster struct {
	// Origin is nil for files that the snapshot command did not write.
	Origin *Origin
	// Now is when the objects were fetched or, if that is unknown, read.
	Now time.Time
	// DuplicateCount counts the objects that a later one of the same name replaced.
	DuplicateCount int

	entries map[*Kind][]Entry // by namespace and name
	// finishedPreemptors are not in entries, because they hold no resources.
	finishedPreemptors []*v1.Pod
}

// New defaults and admits entries as an API server would. It takes ownership of them.
func New(entries []Entry, origin *Origin) (*Cluster, error) {
	s := &Cluster{Origin: origin, Now: time.Now(), entries: map[*Kind][]Entry{}}
	if origin != nil {
		s.Now = origin.TakenAt
	}
	s.add(entries)
	s.separateFinishedPods()
	if err := s.admitPods(); err != nil {
		return nil, err
	}
	s.addImpliedNamespaces(entries)
	s.assignUIDs()
	return s, nil
}

// RequireNodes returns an error for input files without nodes.
func (s *Cluster) RequireNodes() error {
	if s.Origin == nil && len(s.entries[getKindOfType[*v1.Node]()]) == 0 {
		return errors.New("the snapshot has no nodes; it needs at least `kubectl get nodes,pods --all-namespaces -o yaml`")
	}
	return nil
}

// Objects lists the objects of a kind, by namespace and name.
func (s *Cluster) Objects(kind *Kind) []Object {
	return extractObjects[Object](s.entries[kind])
}

// All lists the objects of a type, by namespace and name.
func (s *Cluster) All[T Object]() []T {
	return extractObjects[T](s.entries[getKindOfType[T]()])
}

// Get finds an object, or returns nil.
func (s *Cluster) Get[T Object](namespace, name string) T {
	obj, _ := s.find(getKindOfType[T](), &metav1.ObjectMeta{Namespace: namespace, Name: name}).(T)
	return obj
}

// Find returns the object that has the kind and name of another, or nil.
func (s *Cluster) Find(other Object) Object {
	return s.find(GetKind(other), other)
}

func (s *Cluster) find(kind *Kind, name metav1.Object) Object {
	entries := s.entries[kind]
	if i, ok := slices.BinarySearchFunc(entries, name, func(e Entry, m metav1.Object) int { return compareNames(e.Object, m) }); ok {
		return entries[i].Object
	}
	return nil
}

func getKindOfType[T Object]() *Kind {
	var zero T
	return GetKind(zero)
}

func extractObjects[T Object](entries []Entry) []T {
	objects := make([]T, len(entries))
	for i, e := range entries {
		objects[i] = e.Object.(T)
	}
	return objects
}

func compareNames(a, b metav1.Object) int {
	return cmp.Or(strings.Compare(a.GetNamespace(), b.GetNamespace()), strings.Compare(a.GetName(), b.GetName()))
}

// add sorts, so that no result depends on the order of the input. Of two objects with one name the later
// wins, as under kubectl apply.
func (s *Cluster) add(entries []Entry) {
	// Sorting by a copy of the names avoids a cache miss in each comparison.
	type sortKey struct {
		name  string
		index int
	}
	added := map[*Kind][]Entry{}
	for _, e := range entries {
		kind := GetKind(e.Object)
		added[kind] = append(added[kind], e)
	}
	for kind, additions := range added {
		all := slices.Concat(s.entries[kind], additions)
		order := make([]sortKey, len(all))
		for i, e := range all {
			order[i] = sortKey{e.Object.GetNamespace() + "\x00" + e.Object.GetName(), i}
		}
		slices.SortFunc(order, func(a, b sortKey) int { return cmp.Or(strings.Compare(a.name, b.name), b.index-a.index) })
		order = slices.CompactFunc(order, func(a, b sortKey) bool { return a.name == b.name })
		s.DuplicateCount += len(all) - len(order)
		s.entries[kind] = make([]Entry, len(order))
		for i, key := range order {
			s.entries[kind][i] = all[key.index]
		}
	}
}

// addImpliedNamespaces adds the namespaces that are only mentioned, so that
// affinity can select them by the label that carries their name.
func (s *Cluster) addImpliedNamespaces(entries []Entry) {
	names := sets.New[string]()
	for _, e := range entries {
		names.Insert(e.Object.GetNamespace())
	}
	var implied []Entry
	for name := range names.Delete("") {
		if s.Get[*v1.Namespace]("", name) == nil {
			namespace := &v1.Namespace{Name: name}
			setDefaults(namespace)
			implied = append(implied, Entry{Object: namespace})
		}
	}
	s.add(implied)
}

// assignUIDs generates a UID for each object whose own is empty or a duplicate.
func (s *Cluster) assignUIDs() {
	for _, entries := range s.entries {
		seen := make(sets.Set[types.UID], len(entries))
		for _, e := range entries {
			if uid := e.Object.GetUID(); uid == "" || seen.Has(uid) {
				e.Object.SetUID(GenerateUID(e.Object))
			}
			seen.Insert(e.Object.GetUID())
		}
	}
}

// GenerateUID returns a UID that is the same in every run.
func GenerateUID(obj Object) types.UID {
	return types.UID(GetKind(obj).Kind + "/" + obj.GetNamespace() + "/" + obj.GetName())
}
