package scheduler

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// forceDeletePod removes a pod built with NeverStops, once it is terminating.
func forceDeletePod(t *testing.T, c *clustertest.Cluster, key string) {
	t.Helper()
	pod := c.WaitForPod(key, controlplane.Terminating())
	require.NoError(t, c.Client.CoreV1().Pods(pod.Namespace).Delete(t.Context(), pod.Name, metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)}))
}

func patchNode(t *testing.T, c *clustertest.Cluster, name, patch string, subresources ...string) {
	t.Helper()
	_, err := c.Client.CoreV1().Nodes().Patch(t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...)
	require.NoError(t, err)
}

// retryPod makes the scheduler try a pending pod again, and waits until it has.
// A new toleration requeues a pod that some node's taint has rejected.
func retryPod(t *testing.T, c *clustertest.Cluster, s *clustertest.Scheduler, name string) {
	t.Helper()
	const attempts = "scheduler_schedule_attempts_total"
	before := s.Metrics().Sum(attempts)
	patch := fmt.Appendf(nil, `[{"op":"add","path":"/spec/tolerations/-","value":{"key":"retry-%.0f","operator":"Exists"}}]`, before)
	_, err := c.Client.CoreV1().Pods(metav1.NamespaceDefault).Patch(t.Context(), name, types.JSONPatchType, patch, metav1.PatchOptions{})
	require.NoError(t, err)
	s.WaitForMetric(before+1, attempts)
}

// setMinAvailable changes the newCoveringPDB.
func setMinAvailable(t *testing.T, c *clustertest.Cluster, n int) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"spec":{"minAvailable":%d}}`, n)
	_, err := c.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault).Patch(t.Context(), "covered", types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(t, err)
}

func denyBindings(c *clustertest.Cluster, pod string) {
	meta := metav1.ObjectMeta{Name: "deny-bindings"}
	rule := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create},
		APIGroups:  []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/binding"},
	}
	c.Create(builders.Of(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: rule}}},
		Validations:      []admissionv1.Validation{{Expression: "request.name != '" + pod + "'"}},
	}}), builders.Of(&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}))
	c.Wait("the policy to take effect", func(ctx context.Context) error {
		binding := &v1.Binding{Name: pod, Target: v1.ObjectReference{Name: "node"}}
		if err := c.Client.CoreV1().Pods(metav1.NamespaceDefault).Bind(ctx, binding, metav1.CreateOptions{}); !apierrors.IsInvalid(err) {
			return errors.Join(errors.New("a binding is not denied"), err)
		}
		return nil
	})
}
