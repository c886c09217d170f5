package workload

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	batchinformers "k8s.io/client-go/informers/batch/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"
	coschedulingclient "sigs.k8s.io/scheduler-plugins/pkg/generated/clientset/versioned"
	coschedulinginformers "sigs.k8s.io/scheduler-plugins/pkg/generated/informers/externalversions/scheduling/v1alpha1"
)

// Stores are those of all profiles.
type Stores []*Store

// HasSynced reports whether every store has handled the initial list of pods.
func (stores Stores) HasSynced() bool {
	for _, s := range stores {
		if !s.hasSynced() {
			return false
		}
	}
	return true
}

// SimulateReplacement does what the informers would once pod's controller has made it for a victim.
func (stores Stores) SimulateReplacement(pod *v1.Pod) {
	for _, s := range stores {
		s.onPodChanged(nil, pod)
		s.mu.Lock()
		key := s.GetGroupKeys(pod).Job
		if l, known := s.limits[key]; known {
			l.toleratedFailures--
			s.limits[key] = l
		}
		s.mu.Unlock()
	}
}

// NewJobInformer returns an informer that keeps only what OnJobChanged reads.
func NewJobInformer(client kubernetes.Interface) (cache.SharedIndexInformer, error) {
	informer := batchinformers.NewJobInformer(client, metav1.NamespaceAll, 0, nil)
	return informer, informer.SetTransform(func(obj any) (any, error) {
		if job, ok := obj.(*batchv1.Job); ok {
			job.ManagedFields, job.Annotations, job.Labels, job.Spec.Template = nil, nil, nil, v1.PodTemplateSpec{}
		}
		return obj, nil
	})
}

// NewPodGroupInformer returns an informer for Coscheduling's PodGroups.
func NewPodGroupInformer(config *rest.Config) (cache.SharedIndexInformer, error) {
	// The scheduler asks for protobuf, which custom resources do not have.
	config = rest.CopyConfig(config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	client, err := coschedulingclient.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("creating a client for %s: %w", coscheduling.SchemeGroupVersion, err)
	}
	return coschedulinginformers.NewPodGroupInformer(client, metav1.NamespaceAll, 0, nil), nil
}
