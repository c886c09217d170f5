package check

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/preflight"
)

func checkPermissions(ctx context.Context, reviews authorizationclient.SubjectAccessReviewInterface, name, holdNamespace string) (report.Check, error) {
	check := report.Check{Name: "Permissions"}
	if reviews == nil {
		check.Skipped = "SubjectAccessReviews need a live cluster"
		return check, nil
	}
	for _, permission := range preflight.ListPermissions(holdNamespace) {
		granted, err := isGranted(ctx, reviews, name, permission)
		switch {
		case apierrors.IsForbidden(err):
			check.Skipped = "you may not create SubjectAccessReviews"
			return check, nil
		case err != nil:
			return check, fmt.Errorf("reviewing whether user %s may %s: %w", name, permission.Name, err)
		case !granted:
			check.Findings = append(check.Findings, report.Finding{
				Object:  "User " + name,
				Problem: fmt.Sprintf("it may not %s, so %s.", permission.Name, permission.Consequence),
				Remedy:  "Grant that as manifests/rbac.yaml does, or give the scheduler's real user and configuration with --scheduler-user and --config.",
			})
		}
	}
	return check, nil
}

func isGranted(ctx context.Context, reviews authorizationclient.SubjectAccessReviewInterface, name string, permission preflight.Permission) (bool, error) {
	groups := []string{user.AllAuthenticated}
	if namespace, _, err := serviceaccount.SplitUsername(name); err == nil {
		groups = append(groups, serviceaccount.MakeGroupNames(namespace)...)
	}
	for _, attributes := range permission.Attributes {
		review, err := reviews.Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: name, Groups: groups, ResourceAttributes: &attributes},
		}, metav1.CreateOptions{})
		if err != nil || !review.Status.Allowed {
			return false, err
		}
	}
	return true, nil
}
