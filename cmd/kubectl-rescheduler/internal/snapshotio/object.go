package snapshotio

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

func (p *chunk) decodeObject(raw jsontext.Value, typeMeta metav1.TypeMeta) error {
	if err := p.decodeAs(raw, typeMeta); err != nil {
		return fmt.Errorf("%s: %w", p.describeObject(raw, typeMeta), err)
	}
	return nil
}

func (p *chunk) decodeAs(raw jsontext.Value, typeMeta metav1.TypeMeta) error {
	kind := snapshot.FindKind(typeMeta.GroupVersionKind().Group, typeMeta.Kind)
	switch {
	case typeMeta.Kind == "":
		return errors.New("kind is missing")
	case typeMeta.APIVersion == "":
		return errors.New("apiVersion is missing")
	case typeMeta == originType && readName(raw).Name == originName:
		return p.decodeOrigin(raw)
	case kind == nil:
		p.skipped = append(p.skipped, typeMeta.Kind)
		return nil
	case kind.Kind != typeMeta.Kind:
		return fmt.Errorf("the kind must be spelled %s", kind.Kind)
	case kind.GroupVersion().String() != typeMeta.APIVersion:
		return fmt.Errorf("apiVersion %s is not supported; save the object as %s", typeMeta.APIVersion, kind.GroupVersion())
	}
	obj, ignored, err := decodeTyped(raw, kind)
	if err != nil {
		return err
	}
	if err := snapshot.Prepare(obj, p.namespace); err != nil {
		return err
	}
	if ignored != "" {
		p.unknown = append(p.unknown, fmt.Sprintf("%s of %s in %s", ignored, snapshot.Describe(obj), p.source))
	}
	p.entries = append(p.entries, snapshot.Entry{Object: obj, Source: p.source})
	return nil
}

// readName reads what it can from an object that may not decode.
func readName(raw jsontext.Value) cache.ObjectName {
	var object struct{ Metadata cache.ObjectName }
	_ = json.Unmarshal(raw, &object, lenient, json.MatchCaseInsensitiveNames(true))
	return object.Metadata
}

func (p *chunk) describeObject(raw jsontext.Value, typeMeta metav1.TypeMeta) string {
	kind, name := typeMeta.Kind, readName(raw)
	if kind == "" {
		kind = "object"
	}
	switch {
	case name.Name != "":
		return kind + " " + name.String()
	case p.firstLine > 0:
		return fmt.Sprintf("unnamed %s at or after line %d", kind, p.firstLine)
	}
	return "unnamed " + kind
}
