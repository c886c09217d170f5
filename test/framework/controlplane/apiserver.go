package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
)

// startTimeout allows for several API servers starting at once on a busy machine.
const startTimeout = 5 * time.Minute

// assemblyMutex serializes the building of API servers, which writes to globals.
var assemblyMutex sync.Mutex

// startAPIServer does without upstream's StartTestServer, which needs a
// testing.TB and the path of its own source.
func (c *Cluster) startAPIServer(ctx context.Context, etcdURL string) error {
	if HasExternalAPIServer() {
		return c.startExternalAPIServer(ctx, etcdURL)
	}
	listener, err := net.Listen("tcp", anyLoopbackPort)
	if err != nil {
		return err
	}
	c.onStop(func() { _ = listener.Close() })
	c.host = "https://" + listener.Addr().String()
	if err := c.connect(c.AdminConfig()); err != nil {
		return err
	}

	lifetime, cancel := context.WithCancel(context.WithoutCancel(ctx))
	run, err := assembleAPIServer(lifetime, listener, c.buildAPIServerFlags(etcdURL))
	if err != nil {
		cancel()
		return err
	}
	var runErr error
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		runErr = run(lifetime)
	}()
	c.onStop(func() {
		cancel()
		<-stopped
	})

	// Stopping an API server during its post-start hooks exits the process, so
	// this wait outlasts the caller's context.
	starting, stopWaiting := context.WithTimeout(lifetime, startTimeout)
	defer stopWaiting()
	err = Wait(starting, "readiness", func(ctx context.Context) error {
		select {
		case <-stopped:
			return newFinalError(errors.Join(errors.New("stopped"), runErr))
		default:
			return c.checkAPIServerReady(ctx)
		}
	})
	return errors.Join(err, ctx.Err())
}

func (c *Cluster) buildAPIServerFlags(etcdURL string) []string {
	flags := []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none", // Endpoints may not be on loopback.
		"--service-cluster-ip-range=10.0.0.0/24",
		"--tls-cert-file=" + c.credentials.certFile,
		"--tls-private-key-file=" + c.credentials.keyFile,
		"--token-auth-file=" + c.credentials.tokenFile,
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.credentials.keyFile,
		"--service-account-signing-key-file=" + c.credentials.keyFile,
		// The controllers that these depend on do not run.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
		"--enable-priority-and-fairness=false",
		"--max-requests-inflight=0",
		"--max-mutating-requests-inflight=0",
		// A watch that a test left open must not block the shutdown.
		"--shutdown-send-retry-after=true",
		"--shutdown-watch-termination-grace-period=1s",
	}
	if c.options.EmulatedVersion != nil {
		flags = append(flags, "--emulated-version="+c.options.EmulatedVersion.String())
	}
	return append(flags, c.options.APIServerFlags...)
}

func (c *Cluster) checkAPIServerReady(ctx context.Context) error {
	if err := c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
		return err
	}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem} {
		if _, err := c.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func assembleAPIServer(ctx context.Context, listener net.Listener, args []string) (run func(context.Context) error, err error) {
	assemblyMutex.Lock()
	defer assemblyMutex.Unlock()

	opts, err := buildAPIServerOptions(ctx, listener, args)
	if err != nil {
		return nil, err
	}
	config, err := app.NewConfig(opts)
	if err != nil {
		return nil, err
	}
	// Building OpenAPI v2 is much of the start's work, and clients prefer v3.
	config.KubeAPIs.ControlPlane.Generic.OpenAPIConfig = nil
	config.ApiExtensions.GenericConfig.OpenAPIConfig = nil
	config.Aggregator.GenericConfig.OpenAPIConfig = nil

	completed, err := config.Complete()
	if err != nil {
		return nil, err
	}
	server, err := app.CreateServerChain(completed)
	if err != nil {
		return nil, err
	}
	prepared, err := server.PrepareRun()
	if err != nil {
		return nil, err
	}
	return prepared.Run, nil
}

func buildAPIServerOptions(ctx context.Context, listener net.Listener, args []string) (options.CompletedOptions, error) {
	// Flags can be added to a registry only once, so each server has its own.
	registry := basecompatibility.NewComponentGlobalsRegistry()
	err := registry.Register(basecompatibility.DefaultKubeComponent,
		compatibility.DefaultBuildEffectiveVersion(), utilfeature.DefaultMutableFeatureGate.DeepCopy())
	if err != nil {
		return options.CompletedOptions{}, err
	}
	opts := options.NewServerRunOptions()
	opts.GenericServerRunOptions.ComponentGlobalsRegistry = registry

	flags := pflag.NewFlagSet("kube-apiserver", pflag.ContinueOnError)
	for _, set := range opts.Flags().FlagSets {
		flags.AddFlagSet(set)
	}
	if err := flags.Parse(args); err != nil {
		return options.CompletedOptions{}, err
	}
	if flags.Changed("feature-gates") {
		return options.CompletedOptions{}, errors.New("set feature gates with Options.FeatureGates, not with a flag")
	}
	opts.SecureServing.Listener = listener
	opts.SecureServing.BindPort = listener.Addr().(*net.TCPAddr).Port

	completed, err := opts.Complete(ctx)
	if err != nil {
		return options.CompletedOptions{}, err
	}
	if err := errors.Join(completed.Validate()...); err != nil {
		return options.CompletedOptions{}, fmt.Errorf("invalid flags: %w", err)
	}
	return completed, nil
}
