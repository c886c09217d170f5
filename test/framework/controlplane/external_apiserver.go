package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"k8s.io/apimachinery/pkg/util/version"

	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
)

// externalAPIServer is a kube-apiserver that replaces the embedded one in every cluster, if it is set.
var externalAPIServer = os.Getenv("KUBE_APISERVER_BINARY")

// HasExternalAPIServer reports whether $KUBE_APISERVER_BINARY is set.
func HasExternalAPIServer() bool { return externalAPIServer != "" }

// getDefaultEmulatedVersion keeps the in-process controllers and kubelet as near to the API server's version as they can be.
var getDefaultEmulatedVersion = sync.OnceValues(func() (*version.Version, error) {
	if !HasExternalAPIServer() {
		return kubeversion.Newest, nil
	}
	output, err := exec.Command(externalAPIServer, "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("running KUBE_APISERVER_BINARY: %w", err)
	}
	server, err := kubeversion.ParseMinor(strings.TrimPrefix(strings.TrimSpace(string(output)), "Kubernetes "))
	if err != nil {
		return nil, fmt.Errorf("reading the version of KUBE_APISERVER_BINARY: %w", err)
	}
	return kubeversion.ChooseEmulated(server), nil
})

func (c *Cluster) startExternalAPIServer(ctx context.Context, etcdURL string) error {
	port, err := findFreePort()
	if err != nil {
		return err
	}
	c.host = fmt.Sprintf("https://127.0.0.1:%d", port)
	if err := c.connect(c.AdminConfig()); err != nil {
		return err
	}
	flags := c.buildAPIServerFlags(etcdURL)
	if len(c.options.FeatureGates) > 0 {
		flags = append(flags, formatFeatureGatesFlag(c.options.FeatureGates))
	}
	logPath := filepath.Join(c.dir, "kube-apiserver.log")
	p, err := startProcess(externalAPIServer, flags, port, logPath)
	if err != nil {
		return err
	}
	c.onStop(func() { p.terminate(syscall.SIGKILL) })

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err = Wait(ctx, "readiness", func(ctx context.Context) error {
		if !p.isRunning() {
			return newFinalError(errors.Join(errors.New("it exited"), p.err))
		}
		return c.checkAPIServerReady(ctx)
	})
	if err != nil {
		log, _ := os.ReadFile(logPath) // The error is reported with or without it.
		return fmt.Errorf("%s: %w\n%s", externalAPIServer, err, getLastLines(string(log), 20))
	}
	return nil
}
