package fakecluster

import (
	"context"
	"sync"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

var podResource = v1.SchemeGroupVersion.WithResource("pods")

// The watch of a fake client panics when its buffer is full. The stateless
// API keeps the default size, because the buffers would count in a benchmark's heap.
var enlargeWatchBuffers = sync.OnceFunc(func() { watch.DefaultChanSize = 10000 })

// statefulBackend stores every object in the fake client's tracker.
type statefulBackend struct{ client *fake.Clientset }

func newStatefulBackend(objects []runtime.Object) (*fake.Clientset, backend) {
	enlargeWatchBuffers()
	b := statefulBackend{fake.NewSimpleClientset(objects...)}
	b.client.PrependReactor("create", "pods", b.createSubresource)
	return b.client, b
}

func (b statefulBackend) createSubresource(action clienttesting.Action) (bool, runtime.Object, error) {
	switch object := action.(clienttesting.CreateAction).GetObject().(type) {
	case *v1.Binding:
		return true, object, b.bindPod(object)
	case *policyv1.Eviction:
		return true, object, b.client.Tracker().Delete(podResource, object.Namespace, object.Name)
	default:
		return false, nil, nil
	}
}

func (b statefulBackend) bindPod(binding *v1.Binding) error {
	object, err := b.client.Tracker().Get(podResource, binding.Namespace, binding.Name)
	if err != nil {
		return err
	}
	pod := object.(*v1.Pod)
	pod.Spec.NodeName, pod.Status.Phase, pod.Status.NominatedNodeName = binding.Target.Name, v1.PodRunning, ""
	return b.client.Tracker().Update(podResource, pod, pod.Namespace)
}

// applyChange bypasses the reactors, so that a reactor may call it and Actions lists only the scheduler's requests.
func (b statefulBackend) applyChange(change watch.EventType, object runtime.Object) {
	resource := policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")
	switch object.(type) {
	case *v1.Pod:
		resource = podResource
	case *v1.Node:
		resource = v1.SchemeGroupVersion.WithResource("nodes")
	}
	tracker, meta := b.client.Tracker(), object.(metav1.Object)
	switch change {
	case watch.Added:
		utilruntime.Must(tracker.Add(object))
	case watch.Modified:
		utilruntime.Must(tracker.Update(resource, object, meta.GetNamespace()))
	default:
		utilruntime.Must(tracker.Delete(resource, meta.GetNamespace(), meta.GetName()))
	}
}

func (b statefulBackend) evictPod(ctx context.Context, pod types.NamespacedName) error {
	return b.client.CoreV1().Pods(pod.Namespace).EvictV1(ctx, &policyv1.Eviction{Namespace: pod.Namespace, Name: pod.Name})
}

// GetPod returns a copy of a pod in the default namespace, or nil. It needs Options.StatefulAPI.
func (a *API) GetPod(name string) *v1.Pod {
	object, _ := a.Tracker().Get(podResource, metav1.NamespaceDefault, name) // The only error is NotFound.
	pod, _ := object.(*v1.Pod)
	return pod
}
