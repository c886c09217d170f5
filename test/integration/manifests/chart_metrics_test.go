package manifests

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
)

// serviceMonitor has only fields that the Prometheus Operator accepts under
// arbitraryFSAccessThroughSMs.deny, so strict decoding rejects bearerTokenFile and caFile.
type serviceMonitor struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta
	Spec     struct {
		Selector  metav1.LabelSelector
		Endpoints []struct {
			Port, Scheme  string
			Authorization struct{ Credentials v1.SecretKeySelector }
			TLSConfig     struct{ InsecureSkipVerify bool }
		}
	}
}

// enableServiceMonitor upgrades the release with values, and returns the ServiceMonitor that it stored.
func (r *release) enableServiceMonitor(values string) (monitor serviceMonitor) {
	r.t.Helper()
	r.runHelm("", "install", "crd", "testdata/servicemonitor-crd")
	r.runHelm(imageValues+values, "upgrade", releaseName, chart, "--set=serviceMonitor.enabled=true")
	body, err := r.cluster.Client.Discovery().RESTClient().Get().SetHeader("Accept", "application/json").
		AbsPath("/apis/monitoring.coreos.com/v1/namespaces", namespace, "servicemonitors", releaseName).DoRaw(r.t.Context())
	require.NoError(r.t, err)
	require.NoError(r.t, yaml.UnmarshalStrict(body, &monitor))
	require.Len(r.t, monitor.Spec.Endpoints, 1)
	return monitor
}

func TestServiceMonitorCredentialsScrapeTheScheduler(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	require.NoError(t, c.StartTokenController(t.Context()))
	r := install(t, c, "")
	monitor := r.enableServiceMonitor("serviceMonitor: {labels: {release: monitoring}}")
	endpoint, service := monitor.Spec.Endpoints[0], find[*v1.Service](t, r.manifest)
	require.Equal(t, "monitoring", monitor.Metadata.Labels["release"])
	require.True(t, labels.SelectorFromSet(monitor.Spec.Selector.MatchLabels).Matches(labels.Set(service.Labels)))
	require.Equal(t, service.Spec.Ports[0].Name, endpoint.Port)
	require.Equal(t, "https", endpoint.Scheme)

	t.Log("The operator reads the token from the ServiceMonitor's namespace.")
	scraper := &rest.Config{Insecure: endpoint.TLSConfig.InsecureSkipVerify}
	credentials := endpoint.Authorization.Credentials
	c.Wait("the token", func(ctx context.Context) error {
		secret, err := c.Client.CoreV1().Secrets(monitor.Metadata.Namespace).Get(ctx, credentials.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if scraper.BearerToken = string(secret.Data[credentials.Key]); scraper.BearerToken == "" {
			return fmt.Errorf("the Secret %s has no key %q", credentials.Name, credentials.Key)
		}
		return nil
	})
	options := r.buildSchedulerOptions(r.account)
	options.DefaultAuthorization = true
	s := c.StartScheduler(options)
	require.Equal(t, http.StatusOK, getEndpointStatus(t, s, scraper, "/metrics"))
	require.Equal(t, http.StatusForbidden, getEndpointStatus(t, s, rest.AnonymousClientConfig(scraper), "/metrics"))

	t.Log("The token has none of the scheduler's permissions, and reads no other endpoint.")
	for _, path := range []string{"/configz", "/debug/pprof/heap", "/metrics/resources"} {
		require.Equal(t, http.StatusForbidden, getEndpointStatus(t, s, scraper, path), path)
	}
	connection := c.AdminConfig()
	connection.BearerToken = scraper.BearerToken
	client, err := kubernetes.NewForConfig(connection)
	require.NoError(t, err)
	_, err = client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
	require.True(t, apierrors.IsForbidden(err), "listing pods returned %v, expected Forbidden", err)
}

func TestServiceMonitorWithExistingCredentials(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	monitor := install(t, c, "").enableServiceMonitor("serviceMonitor: {credentials: {name: scraper, key: jwt}}")
	require.Equal(t, v1.SecretKeySelector{Name: "scraper", Key: "jwt"}, monitor.Spec.Endpoints[0].Authorization.Credentials)
	tokens, err := c.Client.CoreV1().Secrets(namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "type=" + string(v1.SecretTypeServiceAccountToken)})
	require.NoError(t, err)
	require.Empty(t, tokens.Items)
}
