package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	kubernetes  = "k8s.io/kubernetes"
	registryDir = "pkg/scheduler/framework/plugins"
)

// registrySource wraps upstream's registry, once that has been renamed.
const registrySource = `package plugins

import (
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"kube-rescheduler.dev/rescheduler/test/conformance/adapter"
)

func NewInTreeRegistry() runtime.Registry {
	registry := newUpstreamRegistry()
	registry[names.DefaultPreemption] = adapter.NewFactory()
	return registry
}
`

// copyKubernetes copies the module into dir, because the module cache can be
// neither edited nor overlaid. It returns a go.mod that selects the copy.
func copyKubernetes(ctx context.Context, dir string) (source, modfile string, err error) {
	if _, err := runGo(ctx, "mod", "download", kubernetes); err != nil {
		return "", "", err
	}
	cached, err := runGo(ctx, "list", "-m", "-f", "{{.Dir}}", kubernetes)
	if err != nil {
		return "", "", err
	}
	source, modfile = filepath.Join(dir, "kubernetes"), filepath.Join(dir, "go.mod")
	if err := os.CopyFS(source, os.DirFS(cached)); err != nil {
		return "", "", err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(name)
		if err != nil {
			return "", "", fmt.Errorf("%w; run from the repository's root", err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return "", "", err
		}
	}
	_, err = runGo(ctx, "mod", "edit", "-replace", kubernetes+"="+source, modfile)
	return source, modfile, err
}

// patchRegistry makes every scheduler built from source run our plugin as DefaultPreemption.
func patchRegistry(source string) error {
	path := filepath.Join(source, registryDir, "registry.go")
	registry, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	declaration := []byte("func NewInTreeRegistry(")
	if bytes.Count(registry, declaration) != 1 {
		return errors.New("upstream's registry.go no longer declares NewInTreeRegistry")
	}
	return errors.Join(
		os.WriteFile(path, bytes.Replace(registry, declaration, []byte("func newUpstreamRegistry("), 1), 0o600),
		os.WriteFile(filepath.Join(source, registryDir, "rescheduler_registry.go"), []byte(registrySource), 0o600))
}

func runGo(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", strings.Join(args, " "), err)
	}
	return strings.TrimSpace(string(output)), nil
}
