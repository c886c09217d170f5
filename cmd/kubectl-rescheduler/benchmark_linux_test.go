package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	goruntime "runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshotio"
)

// roleVariable selects the process that the test binary runs as for a benchmark.
const roleVariable = "KUBECTL_RESCHEDULER_BENCHMARK_ROLE"

func TestMain(m *testing.M) {
	var err error
	switch os.Getenv(roleVariable) {
	case "plugin":
		main()
	case "read":
		tuneGarbageCollector()
		_, err = snapshotio.Reader{Limits: snapshotio.DefaultLimits, Namespace: "default"}.Read(context.Background(), os.Args[1])
	case "client-go":
		err = decodeWithClientGo(os.Args[1])
	default:
		m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func decodeWithClientGo(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	decoder := scheme.Codecs.UniversalDeserializer()
	list, err := runtime.Decode(decoder, text)
	if err != nil {
		return err
	}
	items, err := meta.ExtractList(list)
	if errs := runtime.DecodeList(items, decoder); len(errs) > 0 {
		return errs[0]
	}
	goruntime.KeepAlive(items)
	return err
}

// BenchmarkExplain compares explain with only decoding the same file, by the plugin's reader and by
// client-go.
func BenchmarkExplain(b *testing.B) {
	for _, cluster := range []largeCluster{
		{100, formatJSON, false}, {100, formatYAML, false},
		{1250, formatJSON, false}, {2500, formatJSON, false},
		{5000, formatJSON, false}, {5000, formatYAML, false}, {5000, formatJSON, true},
	} {
		b.Run(cluster.String(), func(b *testing.B) {
			path := cluster.write(b)
			b.Run("explain", func(b *testing.B) {
				measureProcess(b, "would evict", "plugin", "explain", "preemptor", "--snapshot", path)
			})
			b.Run("read", func(b *testing.B) { measureProcess(b, "", "read", path) })
			// client-go parses a YAML list whole, which at this size exhausts the memory.
			if cluster.format == formatJSON {
				b.Run("client-go", func(b *testing.B) { measureProcess(b, "", "client-go", path) })
			}
		})
	}
}

// BenchmarkSimulate includes reading the cluster. Replicas that fit take a
// quarter of a CPU; the others have to evict, or cannot.
func BenchmarkSimulate(b *testing.B) {
	const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: new}, spec: {replicas: 1000, template:
		{spec: {priority: %d, containers: [{name: main, resources: {requests: {cpu: %s}}}]}}}}`
	for _, nodes := range []int{1000, 5000} {
		cluster := largeCluster{nodes, formatJSON, false}
		b.Run(cluster.String(), func(b *testing.B) {
			path := cluster.write(b)
			for _, replicas := range []struct {
				name, cpu string
				priority  int
				expected  string
			}{
				{"fit", "250m", 1000, "1000 of 1000 new pods would run, and 0 pods"},
				{"evict", "2", 1000, "1000 of 1000"},
				{"stay-pending", "2", -1, "0 of 1000"},
			} {
				manifest := writeFile(b, "manifest.yaml", fmt.Sprintf(deployment, replicas.priority, replicas.cpu))
				b.Run(replicas.name, func(b *testing.B) {
					measureProcess(b, replicas.expected, "plugin", "simulate", "-f", manifest, "--snapshot", path)
				})
			}
		})
	}
}

// measureProcess runs a process, so that its peak memory is its own.
func measureProcess(b *testing.B, expected, role string, args ...string) {
	var cpu time.Duration
	var peakKiB int64
	for b.Loop() {
		cmd := exec.Command(os.Args[0], args...)
		cmd.Env = append(os.Environ(), roleVariable+"="+role)
		output, err := cmd.CombinedOutput()
		if err != nil || !strings.Contains(string(output), expected) {
			b.Fatalf("expected %q, actual error %v and output:\n%.2000s", expected, err, output)
		}
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		peakKiB = max(peakKiB, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "wall-s/op")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
	b.ReportMetric(float64(peakKiB>>10), "peak-MiB")
}
