// Package manifests tests what is shipped in manifests/ and config/examples/,
// with the real Helm, kubeadm's own code, an API server and the binary.
package manifests

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
)

const (
	root  = "../../../"
	chart = root + "manifests/chart"
)

var buildHelm = sync.OnceValue(func() error {
	if output, err := exec.Command("make", "-C", root, "bin/helm").CombinedOutput(); err != nil {
		return fmt.Errorf("building Helm: %w\n%s", err, output)
	}
	return nil
})

// runHelm runs with a home of its own, so it finds no kubeconfig unless given one.
func runHelm(t *testing.T, values string, args ...string) (string, error) {
	t.Helper()
	require.NoError(t, buildHelm())
	if values != "" {
		args = append(args, "--values=-")
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), root+"bin/helm", args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(values), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("helm %s: %w\n%s%s", args[0], err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

// manifest is a list of objects of built-in kinds.
type manifest []runtime.Object

// decode is strict: a misspelled field is an error.
func decode(t *testing.T, text string) manifest {
	t.Helper()
	decoder := serializer.NewCodecFactory(scheme.Scheme, serializer.EnableStrict).UniversalDeserializer()
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	var m manifest
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return m
		}
		require.NoError(t, err)
		obj, err := runtime.Decode(decoder, document)
		require.NoError(t, err)
		m = append(m, obj)
	}
}

// find returns the first object of a type.
func find[T runtime.Object](t *testing.T, m manifest) (found T) {
	t.Helper()
	i := slices.IndexFunc(m, func(obj runtime.Object) bool { _, ok := obj.(T); return ok })
	if i < 0 {
		t.Fatalf("the manifest has no %T", found)
	}
	return m[i].(T)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(root + path)
	require.NoError(t, err)
	return string(content)
}
