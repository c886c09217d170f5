package controlplane_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

func evict(t *testing.T, client kubernetes.Interface, name string) error {
	eviction := &policyv1.Eviction{Namespace: metav1.NamespaceDefault, Name: name}
	return client.CoreV1().Pods(eviction.Namespace).EvictV1(t.Context(), eviction)
}

func TestEvictionNeedsPermissionAndAnAllowedDisruption(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.StartDisruptionController(100 * time.Millisecond)
	c.Create(builders.Node("node"), builders.Pod("web").On("node").Times(2), builders.PDB("web").MinAvailable(1))
	scheduler := kubernetes.NewForConfigOrDie(c.SchedulerConfig())

	if err := evict(t, scheduler, "web-0"); !apierrors.IsForbidden(err) {
		t.Fatalf("evicting with the default role: the error is %v, expected 403", err)
	}
	c.GrantOptionalPermissions()
	if err := evict(t, scheduler, "web-0"); err != nil {
		t.Fatalf("evicting within the PDB: %v", err)
	}
	if err := evict(t, scheduler, "web-1"); !apierrors.IsTooManyRequests(err) {
		t.Fatalf("evicting beyond the PDB: the error is %v, expected 429", err)
	}
	c.ExpectEvicted("web-0")
}

func TestServiceAccountToken(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	config, err := c.ServiceAccountConfig(t.Context(), "team", "robot")
	require.NoError(t, err)
	review, err := kubernetes.NewForConfigOrDie(config).AuthenticationV1().SelfSubjectReviews().
		Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	require.NoError(t, err)
	if actual, expected := review.Status.UserInfo.Username, "system:serviceaccount:team:robot"; actual != expected {
		t.Errorf("authenticated as %s, expected %s", actual, expected)
	}
}

func TestControllersEvictAndReplace(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.StartReplicaSetController()
	c.StartTaintEvictionController()
	evicted := make(chan controlplane.Eviction, 1)
	c.Recorder.OnEviction(func(eviction controlplane.Eviction) { evicted <- eviction })

	c.Create(builders.Node("node"), builders.Pod("web").Priority(5).On("node").ReplicaSet(2))
	c.WaitForPods(2, builders.ReplicaSetLabel, "web", controlplane.Running())

	c.Create(builders.Node("tainted").Taint("drain", v1.TaintEffectNoExecute), builders.Pod("guest").TolerateFor("drain", 1).On("tainted"))
	c.WaitForPod("guest", controlplane.Gone())
	if actual := (<-evicted).Pod.Name; actual != "guest" {
		t.Errorf("the hook received %s, expected guest", actual)
	}
}

func TestFeatureGatesStayWithTheirCluster(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]controlplane.Options{
		"off": {},
		"on": {
			FeatureGates:   map[string]bool{"GenericWorkload": true, "InPlacePodVerticalScalingSchedulerPreemption": true},
			APIServerFlags: []string{"--runtime-config=scheduling.k8s.io/v1beta1=true"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clustertest.StartWith(t, options)
			c.StartScheduler(controlplane.SchedulerOptions{Binary: controlplane.Stock})
			c.Create(builders.Node("node"), builders.Pod("member").On("node").With(func(pod *v1.Pod) {
				pod.Spec.SchedulingGroup = &v1.PodSchedulingGroup{PodGroupName: new("gang")}
			}))
			kept := c.Recorder.Pod("member").Spec.SchedulingGroup != nil
			if expected := options.FeatureGates["GenericWorkload"]; kept != expected {
				t.Errorf("the gated field was kept: %t, expected %t", kept, expected)
			}
		})
	}
}
