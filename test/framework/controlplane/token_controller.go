package controlplane

import (
	"context"

	"k8s.io/client-go/util/keyutil"
	"k8s.io/klog/v2"
	serviceaccountcontroller "k8s.io/kubernetes/pkg/controller/serviceaccount"
	"k8s.io/kubernetes/pkg/serviceaccount"
)

// StartTokenController runs upstream's controller that fills in ServiceAccount token Secrets.
func (c *Cluster) StartTokenController(ctx context.Context) error {
	key, err := keyutil.PrivateKeyFromFile(c.credentials.keyFile)
	if err != nil {
		return err
	}
	generator, err := serviceaccount.JWTTokenGenerator(serviceaccount.LegacyIssuer, key)
	if err != nil {
		return err
	}
	return c.runController(ctx, func(ctx context.Context) (func(context.Context), error) {
		core := c.informers.Core().V1()
		controller, err := serviceaccountcontroller.NewTokensController(klog.FromContext(ctx), core.ServiceAccounts(), core.Secrets(),
			c.Client, serviceaccountcontroller.TokensControllerOptions{TokenGenerator: generator})
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context) { controller.Run(ctx, controllerWorkers) }, nil
	})
}
