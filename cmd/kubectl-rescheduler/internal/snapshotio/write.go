package snapshotio

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

// A List has no annotations, so a snapshot's Origin is stored as a ConfigMap.
const originName = "kube-rescheduler-snapshot"

var originType = metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}

func encodeOrigin(origin *snapshot.Origin) *v1.ConfigMap {
	data := map[string]string{"takenAt": origin.TakenAt.Format(time.RFC3339), "serverVersion": origin.ServerVersion}
	if len(origin.Forbidden) > 0 {
		data["forbidden"] = strings.Join(origin.Forbidden, " ")
	}
	return &v1.ConfigMap{TypeMeta: originType, Name: originName, Data: data}
}

func (p *chunk) decodeOrigin(raw json.RawMessage) error {
	var stored v1.ConfigMap
	if err := json.Unmarshal(raw, &stored); err != nil {
		return err
	}
	takenAt, err := time.Parse(time.RFC3339, stored.Data["takenAt"])
	if err != nil {
		return fmt.Errorf("takenAt: %w", err)
	}
	p.origin = &snapshot.Origin{TakenAt: takenAt, ServerVersion: stored.Data["serverVersion"], Forbidden: strings.Fields(stored.Data["forbidden"])}
	return nil
}

// WriteYAML writes the cluster as one List, an object at a time.
func WriteYAML(w io.Writer, s *snapshot.Cluster) error {
	out := bufio.NewWriter(w)
	fmt.Fprint(out, "apiVersion: v1\nitems:\n")
	for obj := range iterateObjects(s) {
		item, err := json.Marshal([]runtime.Object{obj})
		if err == nil {
			item, err = yaml.JSONToYAML(report.EscapeJSON(item))
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s", item)
	}
	// With the kind last, a file that was cut short does not read.
	fmt.Fprint(out, "kind: List\n")
	return out.Flush()
}

// WriteJSON writes the cluster as one List, with an object on each line.
func WriteJSON(w io.Writer, s *snapshot.Cluster) error {
	out := bufio.NewWriter(w)
	fmt.Fprint(out, `{"apiVersion":"v1","kind":"List","items":[`)
	separator := "\n"
	for obj := range iterateObjects(s) {
		item, err := json.Marshal(obj)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s%s", separator, report.EscapeJSON(item))
		separator = ",\n"
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}

func iterateObjects(s *snapshot.Cluster) iter.Seq[runtime.Object] {
	return func(yield func(runtime.Object) bool) {
		if s.Origin != nil && !yield(encodeOrigin(s.Origin)) {
			return
		}
		for _, kind := range snapshot.Kinds {
			for _, obj := range s.Objects(kind) {
				if !yield(copyForOutput(obj)) {
					return
				}
			}
		}
		for _, pod := range s.ListFinishedPreemptors() {
			if !yield(copyForOutput(pod)) {
				return
			}
		}
	}
}

func copyForOutput(obj snapshot.Object) snapshot.Object {
	obj = obj.DeepCopyObject().(snapshot.Object)
	obj.GetObjectKind().SetGroupVersionKind(snapshot.GetKind(obj).GroupVersionKind)
	obj.SetResourceVersion("")
	return obj
}
