package fakecluster

import (
	"context"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

// statelessBackend neither stores nor copies pods, nodes and PDBs, so that a
// benchmark measures only the scheduler's time and memory.
type statelessBackend struct {
	pods, nodes, pdbs chan watch.Event
	removed           chan<- types.NamespacedName
}

func newStatelessBackend(objects []runtime.Object, removed chan<- types.NamespacedName) (*fake.Clientset, backend) {
	pods, nodes, pdbs := &v1.PodList{}, &v1.NodeList{}, &policyv1.PodDisruptionBudgetList{}
	var others []runtime.Object
	for _, object := range objects {
		switch o := object.(type) {
		case *v1.Pod:
			pods.Items = append(pods.Items, *o)
		case *v1.Node:
			nodes.Items = append(nodes.Items, *o)
		case *policyv1.PodDisruptionBudget:
			pdbs.Items = append(pdbs.Items, *o)
		default:
			others = append(others, o)
		}
	}
	client := fake.NewSimpleClientset(others...)
	client.PrependReactor("patch", "pods", respondWith(&v1.Pod{}))
	client.PrependReactor("delete", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		removed <- types.NamespacedName{Namespace: action.GetNamespace(), Name: action.(clienttesting.DeleteAction).GetName()}
		return true, nil, nil
	})
	return client, &statelessBackend{
		pods:    serveResource(client, "pods", pods),
		nodes:   serveResource(client, "nodes", nodes),
		pdbs:    serveResource(client, "poddisruptionbudgets", pdbs),
		removed: removed,
	}
}

// serveResource returns list to the first request, which is the informer's, and
// then drops its reference. The returned channel feeds the informer's watch.
func serveResource(client *fake.Clientset, resource string, list runtime.Object) chan watch.Event {
	var unread atomic.Pointer[runtime.Object]
	unread.Store(&list)
	client.PrependReactor("list", resource, func(clienttesting.Action) (bool, runtime.Object, error) {
		list := unread.Swap(nil)
		if list == nil {
			return false, nil, nil
		}
		return true, *list, nil
	})
	changes := make(chan watch.Event)
	client.PrependWatchReactor(resource, clienttesting.DefaultWatchReactor(watch.NewProxyWatcher(changes), nil))
	return changes
}

func (b *statelessBackend) applyChange(change watch.EventType, object runtime.Object) {
	events := b.pdbs
	switch object.(type) {
	case *v1.Pod:
		events = b.pods
	case *v1.Node:
		events = b.nodes
	}
	events <- watch.Event{Type: change, Object: object}
}

func (b *statelessBackend) evictPod(_ context.Context, pod types.NamespacedName) error {
	b.removed <- pod
	return nil
}
