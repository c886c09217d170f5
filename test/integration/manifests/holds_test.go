package manifests

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func TestShippedRolesCannotRunAPodOrPatchANode(t *testing.T) {
	t.Parallel()
	for name, grant := range map[string]func(*testing.T, *clustertest.Cluster) *rest.Config{
		"chart": func(t *testing.T, c *clustertest.Cluster) *rest.Config { return install(t, c, "").account },
		"add-on": func(t *testing.T, c *clustertest.Cluster) *rest.Config {
			c.Create(builders.Of(decode(t, readFile(t, "manifests/rbac.yaml"))...))
			return c.SchedulerConfig()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clustertest.Start(t)
			c.Create(builders.Node("node"))
			core := kubernetes.NewForConfigOrDie(grant(t, c)).CoreV1()
			create := func(ctx context.Context, change func(*v1.Pod), dryRun ...string) (*v1.Pod, error) {
				pod := hold.NewPlaceholder(builders.Pod("preemptor").Obj(), config.DefaultHoldNamespace, v1.DefaultSchedulerName, time.Now())
				change(pod)
				return core.Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: dryRun})
			}
			removeGate := func(pod *v1.Pod) { pod.Spec.SchedulingGates = nil }
			c.Wait("the policy to deny a pod without the gate", func(ctx context.Context) error {
				if _, err := create(ctx, removeGate, metav1.DryRunAll); !apierrors.IsInvalid(err) {
					return errors.Join(errors.New("the pod is not denied"), err)
				}
				return nil
			})
			_, err := create(t.Context(), func(pod *v1.Pod) { pod.Spec.SchedulingGates, pod.Spec.NodeName = nil, "node" })
			require.ErrorContains(t, err, "no nodeName")
			_, err = create(t.Context(), func(pod *v1.Pod) { pod.Spec.SchedulingGates[0].Name = "kueue.x-k8s.io/admission" })
			require.ErrorContains(t, err, "must have the scheduling gate")
			_, err = create(t.Context(), func(pod *v1.Pod) { pod.Namespace = metav1.NamespaceDefault })
			require.True(t, apierrors.IsForbidden(err), "creating a pod in another namespace returned %v", err)

			pod, err := create(t.Context(), func(*v1.Pod) {})
			require.NoError(t, err)
			pods, patch := core.Pods(pod.Namespace), []byte(`{"spec":{"schedulingGates":null}}`)
			require.ErrorContains(t, pods.Bind(t.Context(), &v1.Binding{Name: pod.Name, Target: v1.ObjectReference{Name: "node"}}, metav1.CreateOptions{}), "schedulingGates")
			_, err = c.Client.CoreV1().Pods(pod.Namespace).Patch(t.Context(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
			require.ErrorContains(t, err, "must have the scheduling gate", "not even an administrator may remove the gate")
			pod, err = pods.Patch(t.Context(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
			require.NoError(t, err)
			require.NotEmpty(t, pod.Spec.SchedulingGates)

			_, err = core.Nodes().Patch(t.Context(), "node", types.MergePatchType, []byte(`{}`), metav1.PatchOptions{})
			require.True(t, apierrors.IsForbidden(err), "patching a node returned %v", err)
		})
	}
}

func TestUninstallDuringAHoldLeavesNothing(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	require.NoError(t, c.StartNamespaceController(t.Context()))
	r := install(t, c, "")
	c.StartScheduler(controlplane.SchedulerOptions{Binary: controlplane.Stock})
	s := r.startReplica(r.account)
	c.Create(builders.Node("node"), builders.Pod("victim").CPU("2").NeverStops().GracePeriod(600).On("node"),
		builders.Pod("preemptor").CPU("4").HostPort(80).Priority(100).Scheduler("rescheduler"))
	c.WaitForPod("victim", controlplane.Terminating())
	require.NotEmpty(t, c.WaitForPods(1, hold.Key, "true", controlplane.NominatedTo("node"))[0].Spec.Containers[0].Ports)
	c.Create(builders.Pod("waiting").CPU("2"))
	c.WaitForPod("waiting", controlplane.Unschedulable("Insufficient cpu"))

	s.Kill()
	r.runHelm("", "uninstall", releaseName)
	c.WaitForPod("waiting", controlplane.Running())
	c.Wait("the namespace to go", func(ctx context.Context) error {
		if _, err := c.Client.CoreV1().Namespaces().Get(ctx, config.DefaultHoldNamespace, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(fmt.Errorf("namespace %s exists", config.DefaultHoldNamespace), err)
		}
		return nil
	})
	policies, err := c.Client.AdmissionregistrationV1().ValidatingAdmissionPolicies().List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Empty(t, policies.Items)
}

func TestChartHoldNamespace(t *testing.T) {
	t.Parallel()
	for values, expected := range map[string]string{"": "batch-rescheduler-holds", "args: {holdNamespace: custom}": "custom", "args: {holdNamespace: ''}": ""} {
		rendered, err := runHelm(t, imageValues+values, "template", "batch", chart)
		require.NoError(t, err)
		m := decode(t, rendered)
		require.Equal(t, expected != "", m.listPermissions().Has("create pods"))
		if expected != "" {
			require.Equal(t, expected, find[*v1.Namespace](t, m).Name)
		} else {
			expected = `""`
		}
		require.Contains(t, find[*v1.ConfigMap](t, m).Data["config.yaml"], "holdNamespace: "+expected+"\n")
	}
	_, err := runHelm(t, imageValues+"args: {holdNamespace: kube-system}", "template", chart, "--namespace=kube-system")
	require.ErrorContains(t, err, "must differ from the release's namespace")
}
