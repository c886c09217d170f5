// Package preflight checks a scheduler's optional permissions.
package preflight

import (
	"context"
	"fmt"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
)

// Permission is one beyond the system:kube-scheduler role, without which the plugin still works.
type Permission struct {
	// Name labels the permission in logs and metrics.
	Name       string
	Attributes []authorizationv1.ResourceAttributes
	// Consequence says what is lost without it.
	Consequence string
}

// The names of the optional permissions.
const (
	PermissionEvict               = "create pods/eviction"
	PermissionHold                = "create,delete placeholder pods"
	PermissionReadPriorityClasses = "list,watch priorityclasses"
	PermissionReadJobs            = "list,watch jobs"
	PermissionReadPodGroups       = "list,watch podgroups.scheduling.x-k8s.io"
)

// ListPermissions returns the optional permissions. Without a holdNamespace, PermissionHold is not among them.
func ListPermissions(holdNamespace string) []Permission {
	permissions := []Permission{{
		Name:        PermissionEvict,
		Attributes:  []authorizationv1.ResourceAttributes{{Verb: "create", Resource: "pods", Subresource: "eviction"}},
		Consequence: "victims under a PodDisruptionBudget are deleted after the scheduler's own check, which can race with another evictor such as a drain",
	}, {
		Name:        PermissionReadPriorityClasses,
		Attributes:  listReadAttributes("scheduling.k8s.io", "priorityclasses"),
		Consequence: "the preemption-toleration annotations of PriorityClasses protect nothing",
	}, {
		Name:        PermissionReadJobs,
		Attributes:  listReadAttributes("batch", "jobs"),
		Consequence: "a pod whose eviction fails its Job costs only itself, and not the whole Job",
	}, {
		Name:        PermissionReadPodGroups,
		Attributes:  listReadAttributes("scheduling.x-k8s.io", "podgroups"),
		Consequence: "any member of a Coscheduling PodGroup costs the whole group, even above its minMember",
	}}
	if holdNamespace == "" {
		return permissions
	}
	return append(permissions, Permission{
		Name: PermissionHold,
		Attributes: []authorizationv1.ResourceAttributes{
			{Verb: "create", Resource: "pods", Namespace: holdNamespace}, {Verb: "delete", Resource: "pods", Namespace: holdNamespace},
		},
		Consequence: "no capacity is held from namespace " + holdNamespace + ", and only maxWastedRounds limits evictions when another scheduler takes it",
	})
}

func listReadAttributes(group, resource string) []authorizationv1.ResourceAttributes {
	return []authorizationv1.ResourceAttributes{{Verb: "list", Group: group, Resource: resource}, {Verb: "watch", Group: group, Resource: resource}}
}

// PermissionCache holds the results of the last access reviews. It is safe for concurrent use.
type PermissionCache struct {
	grantedByName sync.Map
}

// Has reports whether the named permission was granted.
func (c *PermissionCache) Has(name string) bool {
	granted, _ := c.grantedByName.Load(name)
	return granted == true
}

// Refresh repeats the reviews, so that a role can be changed without a restart.
func (c *PermissionCache) Refresh(ctx context.Context, client kubernetes.Interface, holdNamespace string) error {
	logger := klog.FromContext(ctx)
	for _, permission := range ListPermissions(holdNamespace) {
		granted := true
		for _, attributes := range permission.Attributes {
			review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &attributes},
			}, metav1.CreateOptions{})
			if err != nil && !apierrors.IsForbidden(err) {
				return fmt.Errorf("checking the permission to %s: %w", permission.Name, err)
			}
			granted = granted && err == nil && review.Status.Allowed
		}
		previous, _ := c.grantedByName.Swap(permission.Name, granted)
		switch {
		case !granted && previous != false:
			logger.Info("The scheduler's role lacks an optional permission", "permission", permission.Name, "consequence", permission.Consequence)
		case granted && previous == false:
			logger.Info("The scheduler's role has gained a permission", "permission", permission.Name)
		}
	}
	return nil
}
