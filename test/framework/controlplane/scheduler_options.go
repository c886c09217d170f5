package controlplane

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// SchedulerOptions configures a scheduler. The zero value is Rescheduler with
// no configuration file, as system:kube-scheduler, without leader election.
type SchedulerOptions struct {
	// Binary is Rescheduler unless set.
	Binary Binary
	// Config is a KubeSchedulerConfiguration in YAML. The kubeconfig is filled in,
	// and so are apiVersion, kind and leaderElect (false) where they are missing.
	Config string
	// Flags come after the harness's own, and so override them.
	Flags []string
	// Connection is Cluster.SchedulerConfig unless set, for example to that of a
	// ServiceAccount or a fault proxy.
	Connection *rest.Config
	// DefaultAuthorization keeps /metrics, /configz and /debug/pprof closed to
	// anonymous requests, so Scheduler.Get and Scheduler.Metrics cannot read them.
	DefaultAuthorization bool
}

// buildSchedulerFlags writes the scheduler's files to dir, and returns all its flags but the port.
func (c *Cluster) buildSchedulerFlags(options SchedulerOptions, dir string) ([]string, error) {
	kubeconfig, err := c.WriteKubeconfig(cmp.Or(options.Connection, c.SchedulerConfig()))
	if err != nil {
		return nil, err
	}
	flags := []string{
		"--bind-address=127.0.0.1",
		"--tls-cert-file=" + c.credentials.certFile,
		"--tls-private-key-file=" + c.credentials.keyFile,
		"--v=2",
	}
	if !options.DefaultAuthorization {
		flags = append(flags, "--authorization-always-allow-paths=/healthz,/readyz,/livez,/metrics,/configz,/debug/pprof/*")
	}
	if len(c.options.FeatureGates) > 0 {
		flags = append(flags, formatFeatureGatesFlag(c.options.FeatureGates))
	}
	if options.Config == "" {
		return slices.Concat(flags, []string{"--kubeconfig=" + kubeconfig, "--leader-elect=false"}, options.Flags), nil
	}
	config, err := completeConfig(options.Config, kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("reading the scheduler's configuration: %w", err)
	}
	path := filepath.Join(dir, "config.yaml")
	return slices.Concat(flags, []string{"--config=" + path}, options.Flags), os.WriteFile(path, config, 0o600)
}

func completeConfig(text, kubeconfig string) ([]byte, error) {
	config := map[string]any{"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
	if err := yaml.UnmarshalStrict([]byte(text), &config); err != nil {
		return nil, err
	}
	if err := unstructured.SetNestedField(config, kubeconfig, "clientConnection", "kubeconfig"); err != nil {
		return nil, err
	}
	if _, set, _ := unstructured.NestedBool(config, "leaderElection", "leaderElect"); !set {
		if err := unstructured.SetNestedField(config, false, "leaderElection", "leaderElect"); err != nil {
			return nil, err
		}
	}
	return yaml.Marshal(config)
}

// buildSchedulerEnvironment leaves out whatever would point a scheduler at a real cluster.
func buildSchedulerEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "KUBERNETES_") || strings.HasPrefix(entry, "KUBECONFIG=")
	})
}
