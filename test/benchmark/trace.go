package main

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

const modelLabel = "example.com/gpu-model"

var priorityOfQoS = map[string]int32{"BE": 0, "Burstable": 100, "LS": 200, "Guaranteed": 300}

// trace is Alibaba's cluster-trace-gpu-v2023.
type trace struct {
	nodes []*v1.Node
	// pods is sorted by createdAt.
	pods []tracePod
}

type tracePod struct {
	template             *v1.Pod
	createdAt, deletedAt time.Time
}

// readTrace represents GPUs as gpuResource.
func readTrace(nodesPath, podsPath string, gpuResource v1.ResourceName) (t trace, err error) {
	err = readCSV(nodesPath, func(r *record) {
		t.nodes = append(t.nodes, builders.Node(r.readString("sn")).CPU(fmt.Sprint(r.readInt("cpu_milli"), "m")).Memory(fmt.Sprint(r.readInt("memory_mib"), "Mi")).
			Resource(gpuResource, fmt.Sprint(r.readInt("gpu"))).Label(modelLabel, r.readString("model")).Obj())
	})
	if err != nil {
		return t, err
	}
	err = readCSV(podsPath, func(r *record) {
		pod := tracePod{newTracePod(r, gpuResource), r.readTime("creation_time"), r.readTime("deletion_time")}
		if pod.deletedAt.Before(pod.createdAt) {
			r.fail("deletion_time", "is less than creation_time")
		}
		t.pods = append(t.pods, pod)
	})
	slices.SortStableFunc(t.pods, func(a, b tracePod) int { return a.createdAt.Compare(b.createdAt) })
	return t, err
}

// loadTraceScenario ignores deletion times, so all nodes fill and later pods must preempt.
func loadTraceScenario(nodesPath, podsPath string) (scenario, error) {
	t, err := readTrace(nodesPath, podsPath, "example.com/gpu")
	var pods []*v1.Pod
	for _, pod := range t.pods {
		pods = append(pods, pod.template)
	}
	return scenario{name: "production trace", calls: -1, build: func(*rand.Rand) load {
		return load{objects: builders.Of(t.nodes...).Objects(), pendingPods: slices.Values(pods)}
	}}, err
}

func newTracePod(r *record, gpuResource v1.ResourceName) *v1.Pod {
	priority, known := priorityOfQoS[r.readString("qos")]
	if !known {
		r.fail("qos", "is not BE, Burstable, LS or Guaranteed")
	}
	builder := builders.Pod(r.readString("name")).Priority(priority).OwnedBy("Job", r.readString("name")).
		CPU(fmt.Sprint(r.readInt("cpu_milli"), "m")).Memory(fmt.Sprint(r.readInt("memory_mib"), "Mi"))
	if gpus := r.readInt("num_gpu"); gpus > 0 {
		builder.Request(gpuResource, fmt.Sprint(gpus))
	}
	pod := builder.Obj()
	if models := r.readString("gpu_spec"); models != "" {
		term := v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{
			{Key: modelLabel, Operator: v1.NodeSelectorOpIn, Values: strings.Split(models, "|")},
		}}
		pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{term}},
		}}
	}
	return pod
}

// record is a row of a CSV file with a header. It keeps its first error.
type record struct {
	header, fields []string
	err            error
}

func readCSV(path string, each func(*record)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	rows, err := csv.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop))).ReadAll()
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(rows) < 2 {
		return fmt.Errorf("%s: no rows below a header", path)
	}
	for i, fields := range rows[1:] {
		r := &record{header: rows[0], fields: fields}
		each(r)
		if r.err != nil {
			return fmt.Errorf("%s, row %d: %w", path, i+2, r.err)
		}
	}
	return nil
}

func (r *record) fail(column, problem string) {
	r.err = cmp.Or(r.err, fmt.Errorf("column %s %s", column, problem))
}

func (r *record) readString(column string) string {
	i := slices.Index(r.header, column)
	if i < 0 {
		r.fail(column, "is missing")
		return ""
	}
	return strings.TrimSpace(r.fields[i])
}

func (r *record) readInt(column string) int {
	n, err := strconv.Atoi(r.readString(column))
	if err != nil || n < 0 {
		r.fail(column, fmt.Sprintf("holds %q, not a whole number", r.readString(column)))
		return 0
	}
	return n
}

// readTime reads seconds since the start of the trace, which is at epoch.
func (r *record) readTime(column string) time.Time {
	return epoch.Add(time.Duration(r.readInt(column)) * time.Second)
}
