package manifests

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	psaapi "k8s.io/pod-security-admission/api"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

const (
	namespace    = "scheduling"
	releaseName  = "rescheduler"
	chartAccount = "system:serviceaccount:" + namespace + ":" + releaseName
	imageValues  = "image: {repository: registry.example.com/rescheduler, tag: test}\n"
)

// release is the chart, installed in a namespace that enforces restricted pod security.
type release struct {
	manifest
	t       *testing.T
	cluster *clustertest.Cluster
	pod     v1.PodTemplateSpec
	account *rest.Config
}

func install(t *testing.T, c *clustertest.Cluster, values string) *release {
	t.Helper()
	c.Create(builders.Of(&v1.Namespace{
		Name: namespace, Labels: map[string]string{psaapi.EnforceLevelLabel: string(psaapi.LevelRestricted)}}))
	r := &release{t: t, cluster: c}
	r.runHelm(imageValues+values, "install", releaseName, chart)
	r.load()
	var err error
	r.account, err = c.ServiceAccountConfig(t.Context(), namespace, r.pod.Spec.ServiceAccountName)
	require.NoError(t, err)
	return r
}

// load reads back what Helm last applied.
func (r *release) load() {
	r.t.Helper()
	r.manifest = decode(r.t, r.runHelm("", "get", "manifest", releaseName))
	r.pod = find[*appsv1.Deployment](r.t, r.manifest).Spec.Template
}

func (r *release) runHelm(values string, args ...string) string {
	r.t.Helper()
	kubeconfig, err := r.cluster.WriteKubeconfig(r.cluster.AdminConfig())
	require.NoError(r.t, err)
	output, err := runHelm(r.t, values, append(args, "--kubeconfig="+kubeconfig, "--namespace="+namespace)...)
	require.NoError(r.t, err)
	return output
}

// startReplica runs the binary as the Deployment's pod would. Kubeconfig files
// replace the token that a kubelet mounts.
func (r *release) startReplica(connection *rest.Config, moreFlags ...string) *clustertest.Scheduler {
	r.t.Helper()
	return r.cluster.StartScheduler(r.buildSchedulerOptions(connection, moreFlags...))
}

func (r *release) buildSchedulerOptions(connection *rest.Config, moreFlags ...string) controlplane.SchedulerOptions {
	r.t.Helper()
	kubeconfig, err := r.cluster.WriteKubeconfig(connection)
	require.NoError(r.t, err)
	options := controlplane.SchedulerOptions{Connection: connection}
	for _, flag := range r.pod.Spec.Containers[0].Args {
		if file, ok := strings.CutPrefix(flag, "--config="); ok {
			options.Config = r.readMountedFile(file)
		} else {
			options.Flags = append(options.Flags, flag)
		}
	}
	options.Flags = slices.Concat(options.Flags, moreFlags,
		[]string{"--authentication-kubeconfig=" + kubeconfig, "--authorization-kubeconfig=" + kubeconfig})
	return options
}

// readMountedFile returns the content of a file in the pod.
func (r *release) readMountedFile(file string) string {
	r.t.Helper()
	configMap := find[*v1.ConfigMap](r.t, r.manifest)
	volume := findVolume(r.pod.Spec, path.Dir(file))
	content, ok := configMap.Data[path.Base(file)]
	if !ok || volume.ConfigMap == nil || volume.ConfigMap.Name != configMap.Name {
		r.t.Fatalf("the pod has no file %s", file)
	}
	return content
}

// findVolume returns the zero volume if the first container mounts none at the path.
func findVolume(pod v1.PodSpec, mountPath string) v1.Volume {
	for _, mount := range pod.Containers[0].VolumeMounts {
		for _, volume := range pod.Volumes {
			if mount.MountPath == mountPath && mount.Name == volume.Name {
				return volume
			}
		}
	}
	return v1.Volume{}
}
