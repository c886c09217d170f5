package controlplane

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// AdminConfig connects as an administrator.
func (c *Cluster) AdminConfig() *rest.Config { return c.newConfig(c.credentials.adminToken) }

// SchedulerConfig connects as system:kube-scheduler, which has only the default
// roles until more is granted.
func (c *Cluster) SchedulerConfig() *rest.Config { return c.newConfig(c.credentials.schedulerToken) }

// ServiceAccountConfig connects as a ServiceAccount, creating it if need be.
func (c *Cluster) ServiceAccountConfig(ctx context.Context, namespace, name string) (*rest.Config, error) {
	if err := c.ensureNamespace(ctx, namespace); err != nil {
		return nil, err
	}
	accounts := c.Client.CoreV1().ServiceAccounts(namespace)
	_, err := accounts.Create(ctx, &v1.ServiceAccount{Name: name}, metav1.CreateOptions{})
	if ignoreExists(err) != nil {
		return nil, fmt.Errorf("creating ServiceAccount %s/%s: %w", namespace, name, err)
	}
	request, err := accounts.CreateToken(ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("requesting a token for %s/%s: %w", namespace, name, err)
	}
	return c.newConfig(request.Status.Token), nil
}

func (c *Cluster) newConfig(token string) *rest.Config {
	return &rest.Config{
		Host:           c.host,
		BearerToken:    token,
		CAData:         c.credentials.certPEM,
		ContentType:    runtime.ContentTypeProtobuf,
		QPS:            -1,
		WarningHandler: rest.NoWarnings{},
	}
}

// WriteKubeconfig writes a connection to a file that lasts as long as the cluster,
// and returns its path.
func (c *Cluster) WriteKubeconfig(config *rest.Config) (string, error) {
	const name = "test"
	path := filepath.Join(c.dir, "kubeconfig-"+rand.Text())
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

// GrantOptionalPermissions gives system:kube-scheduler what Rescheduler uses beyond the default role,
// and creates the default holdNamespace.
func (c *Cluster) GrantOptionalPermissions(ctx context.Context) error {
	if err := c.ensureNamespace(ctx, config.DefaultHoldNamespace); err != nil {
		return err
	}
	return c.GrantSchedulerPermissions(ctx,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods/eviction"}, Verbs: []string{"create"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"create"}},
		rbacv1.PolicyRule{APIGroups: []string{"scheduling.k8s.io"}, Resources: []string{"priorityclasses"}, Verbs: []string{"list", "watch"}},
		rbacv1.PolicyRule{APIGroups: []string{"batch"}, Resources: []string{"jobs"}, Verbs: []string{"list", "watch"}},
		rbacv1.PolicyRule{APIGroups: []string{"scheduling.x-k8s.io"}, Resources: []string{"podgroups"}, Verbs: []string{"list", "watch"}},
	)
}

// GrantSchedulerPermissions gives system:kube-scheduler more permissions, and waits until they are in effect.
func (c *Cluster) GrantSchedulerPermissions(ctx context.Context, rules ...rbacv1.PolicyRule) error {
	meta := metav1.ObjectMeta{Name: "scheduler-grant-" + strings.ToLower(rand.Text())}
	err := c.Create(ctx,
		builders.Of(&rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules}),
		builders.Of(&rbacv1.ClusterRoleBinding{
			ObjectMeta: meta,
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: meta.Name},
			Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user.KubeScheduler}},
		}))
	if err != nil {
		return err
	}
	// A rule takes effect whole, so one of its permissions stands for it. The last
	// verb is taken because the default role often has the first.
	for _, rule := range rules {
		if len(rule.Resources) == 0 {
			continue
		}
		resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
		permission := authorizationv1.ResourceAttributes{
			Group: rule.APIGroups[0], Resource: resource, Subresource: subresource, Verb: rule.Verbs[len(rule.Verbs)-1],
		}
		if len(rule.ResourceNames) > 0 {
			permission.Name = rule.ResourceNames[0]
		}
		if err := c.waitForPermission(ctx, permission); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) waitForPermission(ctx context.Context, permission authorizationv1.ResourceAttributes) error {
	review := &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user.KubeScheduler, ResourceAttributes: &permission},
	}
	return Wait(ctx, "the scheduler's new permissions", func(ctx context.Context) error {
		response, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err == nil && !response.Status.Allowed {
			return fmt.Errorf("it may not %s %s", permission.Verb, permission.Resource)
		}
		return err
	})
}
