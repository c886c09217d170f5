package controlplane

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/kubernetes/pkg/controller/namespace"
)

// StartNamespaceController runs upstream's controller that empties deleted namespaces.
func (c *Cluster) StartNamespaceController(ctx context.Context) error {
	client, err := metadata.NewForConfig(c.AdminConfig())
	if err != nil {
		return err
	}
	return c.runController(ctx, func(ctx context.Context) (func(context.Context), error) {
		controller := namespace.NewNamespaceController(ctx, c.Client, client, c.Client.Discovery().ServerPreferredNamespacedResources,
			c.informers.Core().V1().Namespaces(), time.Hour, v1.FinalizerKubernetes)
		return func(ctx context.Context) { controller.Run(ctx, controllerWorkers) }, nil
	})
}
