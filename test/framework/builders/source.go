// Package builders builds the API objects of test clusters. It needs no API
// server, so unit tests and benchmarks can use it too.
//
// Builders change their receiver and return it. They panic on a malformed
// quantity, which is a mistake in the test.
package builders

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
)

// Source yields objects to create. Every builder is one.
type Source interface {
	Objects() []runtime.Object
}

// Group is several sources taken as one.
type Group []Source

// Objects implements Source.
func (g Group) Objects() []runtime.Object {
	var all []runtime.Object
	for _, source := range g {
		all = append(all, source.Objects()...)
	}
	return all
}

// Of makes a Source of objects that are already built.
func Of[T runtime.Object](objs ...T) Source {
	list := make(built, len(objs))
	for i, obj := range objs {
		list[i] = obj
	}
	return list
}

type built []runtime.Object

func (b built) Objects() []runtime.Object { return b }

func buildNumbered[T Source](prefix string, n int, build func(name string) T) Group {
	group := make(Group, n)
	for i := range group {
		group[i] = build(fmt.Sprintf("%s-%d", prefix, i))
	}
	return group
}
