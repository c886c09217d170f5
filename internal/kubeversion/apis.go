package kubeversion

import (
	"context"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	resourcev1 "k8s.io/api/resource/v1"
	resourcev1alpha3 "k8s.io/api/resource/v1alpha3"
	resourcev1beta2 "k8s.io/api/resource/v1beta2"
	schedulingv1alpha3 "k8s.io/api/scheduling/v1alpha3"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/discovery"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/component-base/featuregate"
	"k8s.io/kubernetes/pkg/features"
)

var taintRules = resourcev1.SchemeGroupVersion.WithResource("devicetaintrules")

// gatedResources are watched if their feature gate is on. Emulation does not
// change their API versions, and the scheduler waits indefinitely for each informer.
var gatedResources = []struct {
	gate     featuregate.Feature
	resource schema.GroupVersionResource
}{
	{features.DynamicResourceAllocation, resourcev1.SchemeGroupVersion.WithResource("resourceclaims")},
	{features.DRADeviceTaintRules, taintRules},
	{features.GenericWorkload, schedulingv1beta1.SchemeGroupVersion.WithResource("podgroups")},
	{features.CompositePodGroup, schedulingv1alpha3.SchemeGroupVersion.WithResource("compositepodgroups")},
}

// APIChecker compares the APIs that a cluster serves with those that the scheduler watches.
type APIChecker struct {
	Discovery discovery.ServerResourcesInterfaceWithContext
	Reviews   authorizationclient.SubjectAccessReviewInterface
}

// Conflict is a reason why the scheduler must not start on a cluster.
type Conflict struct{ Problem, Remedy string }

// ListConflicts reads this process's feature gates, so they must be final. An error is a failed request.
func (c APIChecker) ListConflicts(ctx context.Context) (conflicts []Conflict, err error) {
	for _, gated := range gatedResources {
		if !utilfeature.DefaultFeatureGate.Enabled(gated.gate) {
			continue
		}
		served, err := c.isServed(ctx, gated.resource)
		if err != nil {
			return nil, err
		}
		if !served {
			conflicts = append(conflicts, Conflict{
				Problem: fmt.Sprintf("the feature gate %s needs %s in %s, which the API server does not serve",
					gated.gate, gated.resource.Resource, gated.resource.GroupVersion()),
				Remedy: fmt.Sprintf("Set --feature-gates=%s=false on the scheduler", gated.gate),
			})
		}
	}
	unreadable, err := c.findUnreadableTaintRules(ctx)
	if err != nil || unreadable.Empty() {
		return conflicts, err
	}
	return append(conflicts, Conflict{
		Problem: fmt.Sprintf("the cluster has enabled DeviceTaintRules in %s, and a scheduler built from Kubernetes %s reads only %s, so it would allocate tainted devices",
			unreadable, GetBuild(), taintRules.GroupVersion()),
		Remedy: fmt.Sprintf("If the cluster uses no DeviceTaintRule, set --emulated-version=%s on the scheduler, which skips this check", GetEmulated()),
	}), nil
}

// findUnreadableTaintRules returns the older API version in which DeviceTaintRules are in effect, if any.
func (c APIChecker) findUnreadableTaintRules(ctx context.Context) (none schema.GroupVersion, err error) {
	if served, err := c.isServed(ctx, taintRules); err != nil || served {
		return none, err
	}
	for _, older := range []schema.GroupVersion{resourcev1beta2.SchemeGroupVersion, resourcev1alpha3.SchemeGroupVersion} {
		served, err := c.isServed(ctx, older.WithResource(taintRules.Resource))
		if err != nil {
			return none, err
		}
		if served {
			if enabled, err := c.areTaintRulesEnabled(ctx); err != nil || !enabled {
				return none, err
			}
			return older, nil
		}
	}
	return none, nil
}

// areTaintRulesEnabled infers the cluster's feature gate. The resource is served with the
// rest of its API version, but the default scheduler's role includes it only if the gate is on.
func (c APIChecker) areTaintRulesEnabled(ctx context.Context) (bool, error) {
	review, err := c.Reviews.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               user.KubeScheduler,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "watch", Group: taintRules.Group, Resource: taintRules.Resource},
	}}, metav1.CreateOptions{})
	switch {
	case apierrors.IsForbidden(err):
		return true, nil // The safe assumption.
	case err != nil:
		return false, fmt.Errorf("reviewing whether %s may watch %s: %w", user.KubeScheduler, taintRules.Resource, err)
	}
	return review.Status.Allowed, nil
}

func (c APIChecker) isServed(ctx context.Context, resource schema.GroupVersionResource) (bool, error) {
	list, err := c.Discovery.ServerResourcesForGroupVersionWithContext(ctx, resource.GroupVersion().String())
	switch {
	case apierrors.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("discovering the resources of %s: %w", resource.GroupVersion(), err)
	}
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }), nil
}
