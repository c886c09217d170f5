package offline

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

// store replaces the API server and its watches. It calls the scheduler's event handlers synchronously,
// and copies no object.
type store map[*snapshot.Kind]*informer

// newStore replaces the factory's informers with ones that are never started.
func newStore(factory informers.SharedInformerFactory) store {
	s := store{}
	for _, kind := range snapshot.Kinds {
		indexers := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
		if kind == snapshot.GetKind(&v1.Pod{}) {
			indexers = cache.Indexers{} // As in the scheduler's own factory.
		}
		s[kind] = &informer{SharedIndexInformer: cache.NewSharedIndexInformer(nil, kind.New(), 0, indexers)}
		factory.InformerFor(kind.New(), func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return s[kind] })
	}
	return s
}

func (s store) put(obj snapshot.Object) error {
	i := s[snapshot.GetKind(obj)]
	old, exists, err := i.GetStore().Get(obj)
	if err != nil {
		return err
	}
	if err := i.GetStore().Update(obj); err != nil {
		return err
	}
	for _, handler := range i.handlers {
		if exists {
			handler.OnUpdate(old, obj)
		} else {
			handler.OnAdd(obj, false)
		}
	}
	return nil
}

func (s store) remove(obj snapshot.Object) error {
	i := s[snapshot.GetKind(obj)]
	if err := i.GetStore().Delete(obj); err != nil {
		return err
	}
	for _, handler := range i.handlers {
		handler.OnDelete(obj)
	}
	return nil
}

type informer struct {
	cache.SharedIndexInformer
	handlers []cache.ResourceEventHandler
}

func (i *informer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	i.handlers = append(i.handlers, handler)
	return syncedRegistration{}, nil
}

func (i *informer) AddEventHandlerWithOptions(handler cache.ResourceEventHandler, _ cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

func (i *informer) AddEventHandlerWithResyncPeriod(handler cache.ResourceEventHandler, _ time.Duration) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

func (*informer) HasSynced() bool                     { return true }
func (*informer) HasSyncedChecker() cache.DoneChecker { return syncedRegistration{} }

// syncedRegistration is the registration of a handler that never lags.
type syncedRegistration struct{}

func (syncedRegistration) HasSynced() bool                     { return true }
func (syncedRegistration) HasSyncedChecker() cache.DoneChecker { return syncedRegistration{} }
func (syncedRegistration) Name() string                        { return "offline store" }

func (syncedRegistration) Done() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}
