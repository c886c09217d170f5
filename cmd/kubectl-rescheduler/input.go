package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/offline"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshotio"
	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
)

// cli holds the flags that commands share.
type cli struct {
	genericiooptions.IOStreams
	kubeconfig *genericclioptions.ConfigFlags

	snapshots       []string
	config          string
	featureGates    string
	emulatedVersion string
	output          format
}

func (c *cli) addSnapshotFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&c.snapshots, "snapshot", nil, "Read the cluster from a file, a directory or - (standard input) instead of the API server. May be repeated.")
}

func (c *cli) addSchedulerFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.config, "config", "", "The scheduler's KubeSchedulerConfiguration. Its extenders are never called.")
	cmd.Flags().StringVar(&c.featureGates, "feature-gates", "", "The scheduler's --feature-gates, as in Name=true,Other=false.")
	cmd.Flags().StringVar(&c.emulatedVersion, "emulated-version", "", "The scheduler's --emulated-version, as in 1.35. The default is the API server's version.")
	utilruntime.Must(cmd.MarkFlagFilename("config", "yaml", "yml", "json"))
}

// loadClusterAndConfig reads --config last, because its defaults depend on the cluster's feature gates.
func (c *cli) loadClusterAndConfig(ctx context.Context) (*snapshot.Cluster, offline.Config, error) {
	cluster, err := c.loadCluster(ctx)
	if err != nil {
		return nil, offline.Config{}, err
	}
	config, err := offline.LoadConfig(c.config)
	return cluster, config, err
}

// resolveNamespace ignores the kubeconfig for a snapshot, whose report must be the same on every machine.
func (c *cli) resolveNamespace() (string, error) {
	if len(c.snapshots) > 0 {
		return cmp.Or(*c.kubeconfig.Namespace, metav1.NamespaceDefault), nil
	}
	namespace, _, err := c.kubeconfig.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}

func (c *cli) newClient() (kubernetes.Interface, error) {
	config, err := c.kubeconfig.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	// Requests are sequential, so no client-side rate limit is needed.
	config.QPS = -1
	return kubernetes.NewForConfig(config)
}

func (c *cli) fetchCluster(ctx context.Context) (*snapshot.Cluster, error) {
	config, err := c.kubeconfig.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	server, err := kubeversion.ReadServer(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("reaching the cluster (--snapshot reads a saved one): %w", err)
	}
	serverVersion := "v" + server.Minor.String()
	if err := c.setFeatureGates(serverVersion); err != nil {
		return nil, err
	}
	return snapshot.Fetch(ctx, config, serverVersion)
}

// loadCluster also sets the feature gates for the cluster's version.
func (c *cli) loadCluster(ctx context.Context) (*snapshot.Cluster, error) {
	if len(c.snapshots) == 0 {
		return c.fetchCluster(ctx)
	}
	// Objects are defaulted while the files are read, before the version is known.
	// A flag that is invalid for the provisional version may be valid for the actual one.
	_ = c.setFeatureGates("")
	contents, err := c.readFiles(ctx, c.snapshots)
	if err != nil {
		return nil, err
	}
	if len(contents.Entries) == 0 {
		return nil, fmt.Errorf("--snapshot %s: found no nodes or pods", strings.Join(c.snapshots, ", "))
	}
	var serverVersion string
	if contents.Origin != nil {
		serverVersion = contents.Origin.ServerVersion
	}
	if err := c.setFeatureGates(serverVersion); err != nil {
		return nil, err
	}
	s, err := snapshot.New(contents.Entries, contents.Origin)
	if err != nil {
		return nil, err
	}
	if s.DuplicateCount > 0 {
		c.printWarnings(fmt.Sprintf("%d object(s) appear more than once; the last of each name is used", s.DuplicateCount))
	}
	return s, nil
}

func (c *cli) readFiles(ctx context.Context, paths []string) (*snapshotio.Contents, error) {
	namespace, err := c.resolveNamespace()
	if err != nil {
		return nil, err
	}
	contents, err := snapshotio.Reader{Limits: snapshotio.DefaultLimits, Stdin: c.In, Namespace: namespace}.Read(ctx, paths...)
	if err != nil {
		return nil, err
	}
	c.printWarnings(contents.ListWarnings()...)
	return contents, nil
}

func (c *cli) printWarnings(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(c.ErrOut, "Warning:", report.Escape(warning))
	}
}
