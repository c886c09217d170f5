// Package controlplane runs a Kubernetes control plane inside the process, on
// loopback: etcd, kube-apiserver with RBAC, a simulated kubelet and, on request,
// upstream's controllers. Schedulers run against it as child processes.
// So does kube-apiserver, if $KUBE_APISERVER_BINARY names one.
//
// Everything here returns errors. Tests use it through package clustertest.
package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"kube-rescheduler.dev/rescheduler/test/framework/kubelet"
)

// Options configures a control plane. The zero value is a default cluster.
type Options struct {
	// FeatureGates are set on the API server and on every scheduler. They are
	// global to the process, so Start waits until all clusters with other gates
	// have stopped: a test that has a cluster must not start one with other gates.
	FeatureGates map[string]bool
	// EmulatedVersion is the API server's --emulated-version, if it is not nil. Like
	// FeatureGates it is global to the process. Schedulers are not told of it.
	EmulatedVersion *version.Version
	// APIServerFlags are more kube-apiserver flags, such as --runtime-config.
	APIServerFlags []string
}

// Cluster is a running control plane.
type Cluster struct {
	// Client and Dynamic act as an administrator, with no rate limit.
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	Kubelet *kubelet.Kubelet
	// Recorder follows every pod from the start.
	Recorder *Recorder

	options     Options
	dir         string
	credentials *credentials
	host        string
	informers   informers.SharedInformerFactory

	hasDisruptionController atomic.Bool
	// prerequisites holds the namespaces and priority classes known to be usable.
	prerequisites sync.Map

	mu       sync.Mutex
	cleanups []func()
}

// Start returns a cluster that is ready for use. The context bounds only the
// start; the cluster runs until Stop.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	silenceLogs()
	c := &Cluster{options: options}
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, fmt.Errorf("starting a control plane: %w", err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	defaultVersion, err := getDefaultEmulatedVersion()
	if err != nil {
		return err
	}
	release, err := processFeatureGates.acquire(ctx, cmp.Or(c.options.EmulatedVersion, defaultVersion), c.options.FeatureGates)
	if err != nil {
		return err
	}
	c.onStop(release)

	c.dir, err = os.MkdirTemp("", "rescheduler-cluster-")
	if err != nil {
		return err
	}
	c.onStop(func() { _ = os.RemoveAll(c.dir) })

	c.credentials, err = newCredentials(c.dir)
	if err != nil {
		return fmt.Errorf("making credentials: %w", err)
	}
	etcdURL, err := c.startEtcd(ctx)
	if err != nil {
		return fmt.Errorf("etcd: %w", err)
	}
	if err := c.startAPIServer(ctx, etcdURL); err != nil {
		return fmt.Errorf("kube-apiserver: %w", err)
	}
	return c.startWatchers(ctx)
}

func (c *Cluster) connect(config *rest.Config) (err error) {
	c.Client, err = kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	c.Dynamic, err = dynamic.NewForConfig(config)
	return err
}

func (c *Cluster) startWatchers(ctx context.Context) (err error) {
	c.informers = informers.NewSharedInformerFactory(c.Client, 0)
	c.onStop(c.informers.Shutdown)
	c.Recorder, err = newRecorder(c.Client, c.informers)
	if err != nil {
		return err
	}
	return c.runController(ctx, func(context.Context) (func(context.Context), error) {
		c.Kubelet, err = kubelet.New(c.Client, c.informers)
		if err != nil {
			return nil, err
		}
		return c.Kubelet.Run, nil
	})
}

// Stop ends everything that the cluster started, schedulers included, and
// removes its files.
func (c *Cluster) Stop() {
	c.mu.Lock()
	cleanups := c.cleanups
	c.cleanups = nil
	c.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

func (c *Cluster) onStop(cleanup func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanups = append(c.cleanups, cleanup)
}
