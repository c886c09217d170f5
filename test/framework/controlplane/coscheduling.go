package controlplane

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"
	"sigs.k8s.io/yaml"
)

const podGroupDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.x-k8s.io
spec:
  group: scheduling.x-k8s.io
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// InstallCoscheduling defines Coscheduling's PodGroup, and waits until it is served. Clear does not remove it.
func (c *Cluster) InstallCoscheduling(ctx context.Context) error {
	var definition unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(podGroupDefinition), &definition); err != nil {
		return err
	}
	definitions := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	if _, err := c.Dynamic.Resource(definitions).Create(ctx, &definition, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("creating CustomResourceDefinition %s: %w", definition.GetName(), err)
	}
	return Wait(ctx, "the API server to serve "+definition.GetName(), func(ctx context.Context) error {
		if _, err := c.Client.Discovery().ServerResourcesForGroupVersion(coscheduling.SchemeGroupVersion.String()); err != nil {
			return err
		}
		_, err := c.Dynamic.Resource(coscheduling.SchemeGroupVersion.WithResource("podgroups")).List(ctx, metav1.ListOptions{})
		return err
	})
}
