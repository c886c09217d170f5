package scheduler

import (
	"bytes"
	"context"
	"encoding/json"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/history"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
	"kube-rescheduler.dev/rescheduler/test/framework/faultproxy"
)

// parseRecord returns the Record that a request writes, or the zero value.
func parseRecord(r faultproxy.Request) history.Record {
	var patch v1.Pod
	if !faultproxy.MatchRequest("patch", "pods/status")(r) || json.Unmarshal(r.Body, &patch) != nil {
		return history.Record{}
	}
	record, _ := history.ReadRecord(&patch)
	return record
}

// recordsRound matches the first write of a plan.
func recordsRound(r faultproxy.Request) bool {
	return len(parseRecord(r).Victims) > 0
}

// matchPlaceholder matches a request in the default holdNamespace.
func matchPlaceholder(verb, resource string) faultproxy.Match {
	return func(r faultproxy.Request) bool {
		return faultproxy.MatchRequest(verb, resource)(r) && r.Namespace == config.DefaultHoldNamespace
	}
}

var (
	placesHold    = matchPlaceholder("create", "pods")
	nominatesHold = matchPlaceholder("patch", "pods/status")
	releasesHold  = matchPlaceholder("delete", "pods")
)

func setsNomination(request faultproxy.Request) bool {
	return !nominatesHold(request) && bytes.Contains(request.Body, []byte(`"nominatedNodeName":"`))
}

// startBehindProxy starts a scheduler whose requests the test can see and fail.
func startBehindProxy(c *clustertest.Cluster, options controlplane.SchedulerOptions) (*clustertest.Scheduler, *faultproxy.Proxy) {
	proxy := c.StartProxy()
	options.Connection = proxy.Connection()
	return c.StartScheduler(options), proxy
}

// blockRequest blocks the first matching request. The returned function
// waits for that request, calls whileBlocked, and forwards the request.
func blockRequest(t *testing.T, proxy *faultproxy.Proxy, match faultproxy.Match) func(whileBlocked func()) {
	arrived := make(chan struct{})
	ctx, resume := context.WithCancel(t.Context())
	proxy.Inject(match, faultproxy.Fault{Times: 1, Before: func(faultproxy.Request) {
		close(arrived)
		<-ctx.Done()
	}})
	return func(whileBlocked func()) {
		t.Helper()
		defer resume()
		waitForRequest(t, arrived)
		whileBlocked()
	}
}

func waitForRequest(t *testing.T, request <-chan struct{}) {
	t.Helper()
	select {
	case <-request:
	case <-time.After(time.Minute):
		t.Fatal("the scheduler did not make the request")
	}
}

// killAfter kills the scheduler once a write has taken effect, before it receives the response.
func killAfter(proxy *faultproxy.Proxy, s *clustertest.Scheduler, write faultproxy.Match) <-chan struct{} {
	killed := make(chan struct{})
	proxy.Inject(write, faultproxy.Fault{Times: 1, After: func(faultproxy.Request) {
		s.Kill()
		close(killed)
	}})
	return killed
}
