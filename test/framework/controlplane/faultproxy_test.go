package controlplane_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

func TestProxyFaults(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	proxy := c.StartProxy()
	pods := kubernetes.NewForConfigOrDie(proxy.Connection()).CoreV1().Pods(metav1.NamespaceDefault)
	failed := func(err error) bool { return err != nil }
	succeeded := func(err error) bool { return err == nil }

	for _, tc := range []struct {
		name             string
		fault            faultproxy.Fault
		isExpectedResult func(error) bool
		expectedRequests int
		expectedDeleted  bool
	}{
		{"forbidden", faultproxy.Fault{Status: http.StatusForbidden}, apierrors.IsForbidden, 1, false},
		{"conflict", faultproxy.Fault{Status: http.StatusConflict}, apierrors.IsConflict, 1, false},
		{"skipped", faultproxy.Fault{Status: http.StatusConflict, Skip: 1}, succeeded, 1, true},
		{"retried", faultproxy.Fault{Status: http.StatusTooManyRequests, RetryAfterSeconds: 1, Times: 1}, succeeded, 2, true},
		{"timed-out", faultproxy.Fault{Status: http.StatusGatewayTimeout, Forward: true}, apierrors.IsTimeout, 1, true},
		{"unanswered", faultproxy.Fault{DropResponse: true}, failed, 1, true},
	} {
		c.Create(builders.Pod(tc.name))
		deletion := faultproxy.MatchRequest("delete", "pods").Named(tc.name)
		proxy.Inject(deletion, tc.fault)

		if err := pods.Delete(t.Context(), tc.name, metav1.DeleteOptions{}); !tc.isExpectedResult(err) {
			t.Errorf("%s: unexpected result %v", tc.name, err)
		}
		requests := proxy.Requests(deletion)
		if len(requests) != tc.expectedRequests {
			t.Fatalf("%s: recorded %v, expected %d requests", tc.name, requests, tc.expectedRequests)
		}
		if _, err := requests[0].Object(); err != nil {
			t.Errorf("%s: decoding the body: %v", tc.name, err)
		}
		if _, err := pods.Get(t.Context(), tc.name, metav1.GetOptions{}); apierrors.IsNotFound(err) != tc.expectedDeleted {
			t.Errorf("%s: getting the pod gave %v, expected it deleted: %t", tc.name, err, tc.expectedDeleted)
		}
	}
}

func TestProxyDelaysOpenWatches(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	proxy := c.StartProxy()
	watch, err := kubernetes.NewForConfigOrDie(proxy.Connection()).CoreV1().Nodes().Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(t, err)
	defer watch.Stop()

	const delay = 500 * time.Millisecond
	proxy.DelayWatches("nodes", delay)
	created := time.Now()
	c.Create(builders.Node("node"))
	if _, open := <-watch.ResultChan(); !open || time.Since(created) < delay {
		t.Errorf("after %v the watch was open: %t, expected an event after %v", time.Since(created), open, delay)
	}
}
