package manifests

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// audit is the API server's record of one user's calls.
type audit struct {
	t       *testing.T
	cluster *clustertest.Cluster
	log     string
}

func startAudited(t *testing.T, user string, options controlplane.Options) (*clustertest.Cluster, audit) {
	t.Helper()
	dir := t.TempDir()
	policy, log := filepath.Join(dir, "policy.yaml"), filepath.Join(dir, "audit.log")
	require.NoError(t, os.WriteFile(policy, fmt.Appendf(nil, `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, users: [%q]}]`, user), 0o600))
	options.APIServerFlags = append(options.APIServerFlags, "--audit-policy-file="+policy, "--audit-log-path="+log)
	c := clustertest.StartWith(t, options)
	return c, audit{t, c, log}
}

func formatPermission(verb, group, resource string) string {
	return verb + " " + schema.GroupResource{Group: group, Resource: resource}.String()
}

// listPermissions are those of all roles in the manifest.
func (m manifest) listPermissions() sets.Set[string] {
	var rules []rbacv1.PolicyRule
	for _, obj := range m {
		switch role := obj.(type) {
		case *rbacv1.ClusterRole:
			rules = append(rules, role.Rules...)
		case *rbacv1.Role:
			rules = append(rules, role.Rules...)
		}
	}
	permissions := sets.New[string]()
	for _, rule := range rules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					permissions.Insert(formatPermission(verb, group, resource))
				}
			}
		}
	}
	return permissions
}

func (a audit) readCalls() (used, denied sets.Set[string]) {
	a.t.Helper()
	content, err := os.ReadFile(a.log)
	require.NoError(a.t, err)
	used, denied = sets.New[string](), sets.New[string]()
	for line := range strings.Lines(string(content)) {
		if !strings.HasSuffix(line, "\n") {
			break // It is still being written.
		}
		var event auditv1.Event
		require.NoError(a.t, json.Unmarshal([]byte(line), &event))
		if event.ObjectRef == nil || event.ResponseStatus == nil {
			continue
		}
		group, resource := event.ObjectRef.APIGroup, path.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource)
		switch code := event.ResponseStatus.Code; {
		case code == http.StatusForbidden:
			denied.Insert(formatPermission(event.Verb, group, resource))
		case code < http.StatusBadRequest, code == http.StatusNotFound:
			used.Insert(formatPermission(event.Verb, group, resource))
			// No client calls this subresource: the API server asks for it
			// when a write to the status allocates or reserves.
			if resource == "resourceclaims/status" {
				used.Insert(formatPermission(event.Verb, group, "resourceclaims/binding"))
			}
		}
	}
	return used, denied
}

// expectExactly waits until each permission has been used, and fails if any call is denied.
func (a audit) expectExactly(permissions sets.Set[string]) {
	a.t.Helper()
	a.cluster.Wait("the scheduler to use every permission", func(context.Context) error {
		used, denied := a.readCalls()
		if len(denied) > 0 {
			a.t.Fatalf("missing permissions: %q", sets.List(denied))
		}
		if unused := permissions.Difference(used); len(unused) > 0 {
			return fmt.Errorf("unused permissions: %q", sets.List(unused))
		}
		return nil
	})
}
