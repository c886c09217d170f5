package controlplane

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Binary yields the path of an executable.
type Binary func() (string, error)

var (
	// Rescheduler is $RESCHEDULER_BINARY, or else this module's scheduler, built on first use.
	Rescheduler Binary = sync.OnceValues(func() (string, error) {
		return findOrBuild("RESCHEDULER_BINARY", "./cmd/kube-scheduler", "unstamped")
	})
	// Stock is $STOCK_SCHEDULER_BINARY, or else upstream's scheduler, built on first use.
	Stock Binary = sync.OnceValues(func() (string, error) {
		return findOrBuild("STOCK_SCHEDULER_BINARY", "k8s.io/kubernetes/cmd/kube-scheduler", "stock")
	})
	hollowKubeletBinary Binary = sync.OnceValues(func() (string, error) {
		return findOrBuild("HOLLOW_KUBELET_BINARY", "./test/framework/hollowkubelet", "test")
	})
)

// findOrBuild builds under the module's bin directory, where the next test
// process finds the binary up to date and need not link it again.
func findOrBuild(variable, pkg, dir string) (string, error) {
	if path := os.Getenv(variable); path != "" {
		return exec.LookPath(path)
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module, as %s is not set: %w", variable, err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	path := filepath.Join(root, "bin", dir, filepath.Base(pkg))
	build := exec.Command("go", "build", "-o", path, pkg)
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	return path, nil
}
