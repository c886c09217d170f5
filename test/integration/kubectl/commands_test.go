package kubectl

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
)

func newFullNode() builders.Group {
	return builders.Group{builders.Node("node"), builders.Pod("victim").CPU("4").On("node"), builders.Pod("preemptor").Priority(1000).CPU("4")}
}

func TestSnapshotOmitsSecrets(t *testing.T) {
	const secret = "hunter2"
	c, plugin := acquireCluster(t)
	withSecrets := builders.Pod("with-secrets").Annotation(v1.LastAppliedConfigAnnotation, secret).With(func(pod *v1.Pod) {
		main := &pod.Spec.Containers[0]
		main.Command, main.Args, main.Env = []string{secret}, []string{secret}, []v1.EnvVar{{Name: "PASSWORD", Value: secret}}
		main.ReadinessProbe = &v1.Probe{Exec: &v1.ExecAction{Command: []string{secret}}}
		main.Lifecycle = &v1.Lifecycle{PreStop: &v1.LifecycleHandler{Exec: &v1.ExecAction{Command: []string{secret}}}}
		pod.Spec.InitContainers = []v1.Container{{Name: "init", Image: "pause", Args: []string{secret}}}
	})
	c.Create(newFullNode(), withSecrets, withSecrets.Copy("with-secrets-set").ReplicaSet(0))
	for _, format := range []string{"yaml", "json"} {
		snapshot := plugin.run("snapshot", "-o", format)
		expectText(t, snapshot, "with-secrets-set", "victim")
		for _, forbidden := range []string{secret, "managedFields", "last-applied"} {
			if strings.Contains(snapshot, forbidden) {
				t.Errorf("the %s snapshot contains %q", format, forbidden)
			}
		}
		expectText(t, plugin.run("explain", "preemptor", "--snapshot", plugin.writeFile(snapshot)), "default/victim")
	}
}

func TestSnapshotKeepsFinishedPreemptors(t *testing.T) {
	c, plugin := acquireCluster(t)
	pods := c.Client.CoreV1().Pods(metav1.NamespaceDefault)
	for name, conditions := range map[string][]v1.PodCondition{"with-record": {history.Record{Version: 1}.Condition()}, "without-record": nil} {
		c.Create(builders.Pod(name))
		pod, err := pods.Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		pod.Status.Phase, pod.Status.Conditions = v1.PodFailed, conditions
		_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
		require.NoError(t, err)
	}
	snapshot := plugin.run("snapshot")
	require.Contains(t, snapshot, "with-record")
	require.NotContains(t, snapshot, "without-record")
}

func TestOnlyReleaseHoldsWrites(t *testing.T) {
	c, _ := acquireCluster(t)
	held := builders.HoldTaint("gone", "uid", time.Now().Add(time.Hour))
	placeholder := hold.NewPlaceholder(builders.Pod("gone").Obj(), "holds", v1.DefaultSchedulerName, time.Now().Add(time.Hour))
	c.Create(builders.Of(placeholder), builders.Pod("labeled").Label(hold.Key, "true"))
	c.Create(newFullNode(), builders.Node("held").Taint("own", v1.TaintEffectNoSchedule).With(func(node *v1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, held)
	}))
	reader := newPlugin(t, c, newReadOnlyConfig(t, c))
	reader.run("explain", "preemptor", "--compare")
	reader.run("simulate", "-f", reader.writeFile("{apiVersion: v1, kind: Pod, metadata: {name: new}, spec: {priority: 9, containers: [{name: main, resources: {limits: {cpu: 1}}}]}}"))
	reader.run("snapshot")
	expectText(t, reader.run("check"), "Node held", placeholder.Name, "no longer pending")
	expectText(t, reader.run("release-holds", "--dry-run"), "Would release 2 holds.")

	admin := newPlugin(t, c, c.AdminConfig())
	expectText(t, admin.run("release-holds"), "Released 2 holds.", held.Key, "holds/"+placeholder.Name)
	c.ExpectEvicted()
	node, err := c.Client.CoreV1().Nodes().Get(t.Context(), "held", metav1.GetOptions{})
	require.NoError(t, err)
	if expected := []v1.Taint{{Key: "own", Effect: v1.TaintEffectNoSchedule}}; !slices.Equal(node.Spec.Taints, expected) {
		t.Errorf("the node's taints are %v, expected %v", node.Spec.Taints, expected)
	}
	expectText(t, admin.run("release-holds"), "Released 0 holds.")
}

// newReadOnlyConfig returns a connection on which any write fails the test. A
// SubjectAccessReview is not stored, so it is allowed.
func newReadOnlyConfig(t *testing.T, c *clustertest.Cluster) *rest.Config {
	config := c.AdminConfig()
	target, err := url.Parse(config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(config)
	require.NoError(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/subjectaccessreviews") || strings.HasSuffix(r.URL.Path, "/secrets") {
			t.Errorf("the plugin sent %s %s", r.Method, r.URL.Path)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

func TestCheckNamesMissingPermissions(t *testing.T) {
	_, plugin := acquireCluster(t)
	expectText(t, plugin.run("check", "--exit-code"), "Version skew: ok", "Permissions: ok")
	output, err := plugin.tryRun("check", "--exit-code", "--scheduler-user", "system:serviceaccount:default:unprivileged")
	expectText(t, output, "Permissions: 5 problems", "create pods/eviction")
	if err == nil || !strings.Contains(err.Error(), "exit status 2") {
		t.Errorf("actual error %v, expected exit status 2", err)
	}
}

func TestMinimalListPermissions(t *testing.T) {
	c, _ := acquireCluster(t)
	c.Create(newFullNode())
	config, err := c.ServiceAccountConfig(t.Context(), "default", "viewer")
	require.NoError(t, err)
	plugin := newPlugin(t, c, config)
	if _, err := plugin.tryRun("explain", "preemptor"); err == nil || !strings.Contains(err.Error(), "forbidden") {
		t.Errorf("without any permission, the error is %v", err)
	}

	name := metav1.ObjectMeta{Name: "viewer"}
	_, err = c.Client.RbacV1().ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: name, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"nodes", "pods"}, Verbs: []string{"list"}}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = c.Client.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: "default", Name: "viewer"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	var snapshot string
	c.Wait("the role to take effect", func(context.Context) (err error) {
		snapshot, err = plugin.tryRun("snapshot")
		return err
	})
	expectText(t, plugin.run("explain", "preemptor", "--snapshot", plugin.writeFile(snapshot)), "default/victim", "forbidden", "PodDisruptionBudget")
	expectText(t, plugin.run("check"), "Permissions: not checked", "Budgets: not checked")
}

func TestCompletionListsPendingPods(t *testing.T) {
	c, plugin := acquireCluster(t)
	c.Create(newFullNode())
	if actual, expected := plugin.run("__complete", "explain", ""), "preemptor\n:4\n"; actual != expected {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
	expectText(t, plugin.run("__complete", "explain", "--namespace", "kube-s"), "kube-system\n")
}
