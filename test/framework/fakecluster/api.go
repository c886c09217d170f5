package fakecluster

import (
	"context"
	"sync/atomic"

	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

// API is a fake client that grants every permission. Options.StatefulAPI selects what its writes do.
type API struct {
	*fake.Clientset
	// Removed receives each pod that is deleted or evicted. It is nil with Options.StatefulAPI.
	Removed chan types.NamespacedName

	backend      backend
	nodesChanged atomic.Bool
}

// backend is what differs between the stateless and the stateful API.
type backend interface {
	applyChange(watch.EventType, runtime.Object)
	evictPod(context.Context, types.NamespacedName) error
}

func newAPI(options Options) *API {
	a := &API{}
	if options.StatefulAPI {
		a.Clientset, a.backend = newStatefulBackend(options.Objects)
	} else {
		a.Removed = make(chan types.NamespacedName, 1<<12)
		a.Clientset, a.backend = newStatelessBackend(options.Objects, a.Removed)
	}
	allowed := &authorizationv1.SelfSubjectAccessReview{Status: authorizationv1.SubjectAccessReviewStatus{Allowed: true}}
	a.PrependReactor("create", "selfsubjectaccessreviews", respondWith(allowed))
	return a
}

func respondWith(object runtime.Object) clienttesting.ReactionFunc {
	return func(clienttesting.Action) (bool, runtime.Object, error) { return true, object, nil }
}

// InjectReactor is PrependReactor for an API that is already in use.
func (a *API) InjectReactor(verb, resource string, reaction clienttesting.ReactionFunc) {
	a.Lock()
	defer a.Unlock()
	a.PrependReactor(verb, resource, reaction)
}

// Add creates pods, nodes or PDBs. The stateful API panics if one exists.
func (a *API) Add(objects ...runtime.Object) { a.applyChanges(watch.Added, objects) }

// Update replaces pods, nodes or PDBs. The stateful API panics if one does not exist.
func (a *API) Update(objects ...runtime.Object) { a.applyChanges(watch.Modified, objects) }

// Delete removes pods, nodes or PDBs. The stateful API panics if one does not exist.
func (a *API) Delete(objects ...runtime.Object) { a.applyChanges(watch.Deleted, objects) }

func (a *API) applyChanges(change watch.EventType, objects []runtime.Object) {
	for _, object := range objects {
		if _, isNode := object.(*v1.Node); isNode {
			a.nodesChanged.Store(true)
		}
		a.backend.applyChange(change, object)
	}
}
