package manifests

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	schedulerconfigv1 "k8s.io/kube-scheduler/config/v1"
	scheduleroptions "k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	kubeadmapi "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm"
	"k8s.io/kubernetes/cmd/kubeadm/app/constants"
	kubeadmcontrolplane "k8s.io/kubernetes/cmd/kubeadm/app/phases/controlplane"
	"k8s.io/kubernetes/cmd/kubeadm/app/phases/uploadconfig"
	kubeadmconfig "k8s.io/kubernetes/cmd/kubeadm/app/util/config"
	"k8s.io/kubernetes/cmd/kubeadm/app/util/staticpod"
	"sigs.k8s.io/yaml"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/preflight"
	"kube-rescheduler.dev/rescheduler/test/framework/builders"
	"kube-rescheduler.dev/rescheduler/test/framework/clustertest"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

const (
	imagePatch  = "kube-scheduler-image+strategic.yaml"
	configPatch = "kube-scheduler-config+json.yaml"
)

// copyPatches returns a new directory with the named patches.
func copyPatches(t *testing.T, patches ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range patches {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(readFile(t, "manifests/kubeadm/"+name)), 0o600))
	}
	return dir
}

// newStaticPod has kubeadm write the scheduler's pod and apply the shipped patches.
func newStaticPod(t *testing.T, patches ...string) *v1.Pod {
	t.Helper()
	upstream := kubeadmcontrolplane.GetStaticPodSpecs(&kubeadmapi.ClusterConfiguration{}, &kubeadmapi.APIEndpoint{}, []kubeadmapi.EnvVar{})[constants.KubeScheduler]
	pod, err := staticpod.PatchStaticPod(&upstream, copyPatches(t, patches...), io.Discard)
	require.NoError(t, err)
	return pod
}

// startStaticPod runs the pod's command, with files of the test in place of the host's.
func startStaticPod(t *testing.T, c *clustertest.Cluster, pod *v1.Pod, config string, moreFlags ...string) *clustertest.Scheduler {
	t.Helper()
	kubeconfig, err := c.WriteKubeconfig(c.SchedulerConfig())
	require.NoError(t, err)
	hostKubeconfig := filepath.Join(constants.KubernetesDir, constants.SchedulerKubeConfigFileName)
	var flags []string
	for _, flag := range pod.Spec.Containers[0].Command[1:] {
		if file, ok := strings.CutPrefix(flag, "--config="); ok {
			if findVolume(pod.Spec, file).HostPath == nil {
				t.Fatalf("the pod has no file %s", file)
			}
			file = filepath.Join(t.TempDir(), "config.yaml")
			require.NoError(t, os.WriteFile(file, []byte(strings.ReplaceAll(config, hostKubeconfig, kubeconfig)), 0o600))
			flag = "--config=" + file
		}
		flags = append(flags, strings.ReplaceAll(flag, hostKubeconfig, kubeconfig))
	}
	return c.StartScheduler(controlplane.SchedulerOptions{Flags: slices.Concat(flags, moreFlags)})
}

// fillNode fills a node with a pod whose PDB is exhausted, and one of higher priority whose PDB is not.
func fillNode(c *clustertest.Cluster) {
	c.StartDisruptionController(0)
	c.Create(
		builders.Node("node").CPU("2"),
		builders.Pod("kept").CPU("1").On("node").Label("app", "kept"),
		builders.Pod("evictable").CPU("1").On("node").Label("app", "evictable").Priority(10),
		builders.PDB("exhausted").Selects("app", "kept").MinAvailable(1),
		builders.PDB("available").Selects("app", "evictable").MinAvailable(0),
	)
}

func TestKubeadmWithTheDefaultRole(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	pod := newStaticPod(t, imagePatch)
	_, err := c.Client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	require.NoError(t, err)
	if container := pod.Spec.Containers[0]; len(pod.Spec.Containers) != 1 || !strings.Contains(container.Image, "rescheduler") || *container.SecurityContext.RunAsUser != 0 {
		t.Fatalf("the patch must swap the image and keep scheduler.conf readable, but gave %v", pod.Spec.Containers)
	}
	s := startStaticPod(t, c, pod, "")

	fillNode(c)
	c.Create(builders.Pod("first").CPU("1").Priority(100))
	c.WaitForPod("first", controlplane.Running())
	c.Create(builders.Pod("second").CPU("1").Priority(100))
	c.WaitForPod("second", controlplane.Unschedulable("PodDisruptionBudget allows too few evictions (exhausted)"))
	c.ExpectEvicted("evictable")

	for _, permission := range preflight.ListPermissions(config.DefaultHoldNamespace) {
		s.WaitForLog(`lacks an optional permission" permission="` + permission.Name)
		s.WaitForMetric(1, "rescheduler_missing_permission", "permission", permission.Name)
	}
}

func TestKubeadmAddOnRoleIsExact(t *testing.T) {
	t.Parallel()
	c, calls := startAudited(t, user.KubeScheduler, controlplane.Options{})
	c.InstallCoscheduling()
	addOn := decode(t, readFile(t, "manifests/rbac.yaml"))
	c.Create(builders.Of(addOn...))
	fillNode(c)
	s := startStaticPod(t, c, newStaticPod(t, imagePatch), "", listFirst)

	c.Create(builders.Pod("foreign").Scheduler("another"))
	c.Create(builders.Pod("preemptor").CPU("1").Priority(100))
	c.WaitForPod("preemptor", controlplane.Running())
	permissions := addOn.listPermissions()
	calls.expectExactly(permissions)
	if missing := s.Metrics().Sum("rescheduler_missing_permission"); missing != 0 {
		t.Errorf("the plugin reports %v missing permissions", missing)
	}
	upstream, err := c.Client.RbacV1().ClusterRoles().Get(t.Context(), user.KubeScheduler, metav1.GetOptions{})
	require.NoError(t, err)
	if duplicates := permissions.Intersection(manifest{upstream}.listPermissions()); len(duplicates) > 0 {
		t.Errorf("the default role already has %v", duplicates)
	}
}

// uploadClusterConfiguration writes the kubeadm-config ConfigMap, as kubeadm init and
// kubeadm upgrade apply do. It returns the scheduler's unpatched pod for that configuration.
func uploadClusterConfiguration(t *testing.T, c *clustertest.Cluster, kubernetesVersion string) *v1.Pod {
	t.Helper()
	config, err := kubeadmconfig.DefaultedStaticInitConfiguration()
	require.NoError(t, err)
	config.KubernetesVersion = kubernetesVersion
	config.ImageRepository = "mirror.example.com"
	config.Scheduler.ExtraArgs = []kubeadmapi.Arg{{Name: "profiling", Value: "false"}, {Name: "tls-min-version", Value: "VersionTLS13"}}
	require.NoError(t, uploadconfig.UploadConfiguration(config, c.Client))
	return writeStaticPod(t, config, "")
}

// regenerateStaticPod follows "Regenerate the manifest" in docs/install.md, with the
// functions that kubeadm init phase control-plane scheduler calls.
func regenerateStaticPod(t *testing.T, c *clustertest.Cluster, patches ...string) *v1.Pod {
	t.Helper()
	stored, err := c.Client.CoreV1().ConfigMaps("kube-system").Get(t.Context(), "kubeadm-config", metav1.GetOptions{})
	require.NoError(t, err)
	initConfiguration := strings.Replace(readFile(t, "manifests/kubeadm/init-configuration.yaml"), "/etc/kubernetes/patches", copyPatches(t, patches...), 1)
	// Without an address, kubeadm requires the host to have a default route.
	const endpoint = "localAPIEndpoint: {advertiseAddress: 192.0.2.1}\n"
	const skipCRIDetect = true
	config, err := kubeadmconfig.BytesToInitConfiguration([]byte(stored.Data["ClusterConfiguration"]+initConfiguration+endpoint), skipCRIDetect)
	require.NoError(t, err)
	return writeStaticPod(t, config, config.Patches.Directory)
}

func writeStaticPod(t *testing.T, config *kubeadmapi.InitConfiguration, patchDirectory string) *v1.Pod {
	t.Helper()
	manifestDirectory := t.TempDir()
	require.NoError(t, kubeadmcontrolplane.CreateStaticPodFiles(
		manifestDirectory, patchDirectory, &config.ClusterConfiguration, &config.LocalAPIEndpoint, false, constants.KubeScheduler))
	pod, err := staticpod.ReadStaticPodFromDisk(constants.GetStaticPodFilepath(constants.KubeScheduler, manifestDirectory))
	require.NoError(t, err)
	return pod
}

func TestKubeadmKeepsFlagsAndRollsBackAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	previousVersion := constants.MinimumControlPlaneVersion
	upgradedVersion := "v" + previousVersion.WithMinor(previousVersion.Minor()+1).String()

	original := uploadClusterConfiguration(t, c, "v"+previousVersion.String()).Spec.Containers[0]
	require.Contains(t, original.Command, "--profiling=false")
	installed := regenerateStaticPod(t, c, imagePatch, configPatch).Spec.Containers[0]
	require.Contains(t, installed.Image, "rescheduler")
	require.Equal(t, slices.Concat(original.Command, []string{"--config=/etc/kubernetes/rescheduler.yaml"}), installed.Command)

	expected := uploadClusterConfiguration(t, c, upgradedVersion)
	rolledBack := regenerateStaticPod(t, c)
	require.Equal(t, "mirror.example.com/kube-scheduler:"+upgradedVersion, rolledBack.Spec.Containers[0].Image)
	require.Equal(t, expected, rolledBack)
}

// readFlagReplacements returns the table in docs/install.md: a configuration fragment for each --flag=value.
func readFlagReplacements(t *testing.T) map[string]string {
	t.Helper()
	replacements := map[string]string{}
	for _, row := range regexp.MustCompile("\\| `(--[a-z-]+=.+)` \\| `(.+: .+)` \\|").FindAllStringSubmatch(readFile(t, "docs/install.md"), -1) {
		replacements[row[1]] = row[2]
	}
	return replacements
}

func TestKubeadmStepsListEveryIgnoredFlag(t *testing.T) {
	var expected, documented []string
	for _, flagSet := range scheduleroptions.NewOptions().Flags.FlagSets {
		flagSet.VisitAll(func(flag *pflag.Flag) {
			if strings.Contains(flag.Usage, "ignored if a config file is specified") {
				expected = append(expected, "--"+flag.Name)
			}
		})
	}
	grepCommand := regexp.MustCompile(`grep -E -e '(.+)' /etc/kubernetes/manifests`).FindStringSubmatch(readFile(t, "docs/install.md"))
	require.NotNil(t, grepCommand, "docs/install.md has no grep command for the ignored flags")
	for flag := range readFlagReplacements(t) {
		require.Regexp(t, grepCommand[1], flag)
		name, _, _ := strings.Cut(flag, "=")
		documented = append(documented, name)
	}
	require.NotEmpty(t, expected)
	require.ElementsMatch(t, expected, documented)
}

// getFlagSettings returns the fields of the running configuration that deprecated flags can set.
func getFlagSettings(t *testing.T, s *clustertest.Scheduler) map[string]any {
	t.Helper()
	defer s.Stop()
	body, err := s.Get(t.Context(), "/configz")
	require.NoError(t, err)
	var configz struct {
		ComponentConfig struct {
			EnableProfiling, EnableContentionProfiling bool
			ClientConnection                           map[string]any
		}
	}
	require.NoError(t, json.Unmarshal(body, &configz))
	settings := configz.ComponentConfig.ClientConnection
	delete(settings, "kubeconfig") // Each process has its own file.
	settings["enableProfiling"] = configz.ComponentConfig.EnableProfiling
	settings["enableContentionProfiling"] = configz.ComponentConfig.EnableContentionProfiling
	return settings
}

func TestKubeadmConfigurationFieldsReplaceIgnoredFlags(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	example := readFile(t, "config/examples/observe.yaml")
	var flags []string
	var config schedulerconfigv1.KubeSchedulerConfiguration
	require.NoError(t, yaml.UnmarshalStrict([]byte(example), &config))
	for flag, fragment := range readFlagReplacements(t) {
		require.NoError(t, yaml.UnmarshalStrict([]byte(fragment), &config))
		if !strings.HasPrefix(flag, "--kubeconfig=") { // The static pod already has it.
			flags = append(flags, flag)
		}
	}
	edited, err := yaml.Marshal(config)
	require.NoError(t, err)

	expected := getFlagSettings(t, startStaticPod(t, c, newStaticPod(t, imagePatch), "", flags...))
	pod := newStaticPod(t, imagePatch, configPatch)
	warned := startStaticPod(t, c, pod, example, flags...)
	for _, flag := range flags {
		warned.WaitForLog(`ignored because of --config; set its field in that file" flag="` + flag + `"`)
	}
	require.Equal(t, true, getFlagSettings(t, warned)["enableProfiling"],
		"docs/install.md says that --profiling=false is ignored with --config")
	require.Equal(t, expected, getFlagSettings(t, startStaticPod(t, c, pod, string(edited), flags...)))
}
