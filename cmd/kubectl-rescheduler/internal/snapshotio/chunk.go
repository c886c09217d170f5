package snapshotio

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

const (
	// chunkBytes is how much of a list a worker decodes at a time.
	chunkBytes = 128 << 10
	// maxChunkBytes bounds what cannot be cut. An API server takes objects of 3 MiB.
	maxChunkBytes = 64 << 20
)

var (
	errChunkTooLarge = errors.New("one object, or a YAML list with anchors or in flow style, is larger than the limit of " + formatSize(maxChunkBytes))
	errNotAnObject   = errors.New("expected a Kubernetes object or a list of them, in YAML or JSON")
)

// list is a document that has items. Those of a typed list, such as a
// PodList, may leave it to the list to say what they are.
type list struct {
	apiVersion, kind string
}

// chunk is a document, or a run of a list's items, that decodes by itself.
type chunk struct {
	source, namespace string
	list              *list

	// One of these three is the input.
	yaml     []byte
	document jsontext.Value
	items    []jsontext.Value
	// firstLine is the line of the file at which the YAML begins.
	firstLine int

	count   int64
	listed  bool
	untyped []jsontext.Value
	entries []snapshot.Entry
	skipped []string
	unknown []string
	origin  *snapshot.Origin
	err     error
}

func (p *chunk) decode() error {
	defer func() { p.yaml, p.document, p.items = nil, nil, nil }()
	if p.yaml != nil {
		if err := p.convertYAML(); err != nil {
			return err
		}
	}
	if p.document != nil {
		if err := p.extractItems(); err != nil {
			return err
		}
	}
	for _, item := range p.items {
		if err := p.decodeItem(item); err != nil {
			return err
		}
	}
	return nil
}

// convertYAML lets the last of two equal keys win, as kubectl does, and notes it.
func (p *chunk) convertYAML() (err error) {
	var strictErr error
	p.document, strictErr = yaml.YAMLToJSONStrict(p.yaml)
	if strictErr == nil {
		return nil
	}
	p.document, err = yaml.YAMLToJSON(p.yaml)
	if err != nil {
		return errors.New("invalid YAML: " + p.formatWithFileLineNumbers(err))
	}
	// A key that overrides a merged one is no mistake.
	if !bytes.Contains(p.yaml, []byte("<<")) {
		p.unknown = append(p.unknown, fmt.Sprintf("an earlier value in %s (%s)", p.source, p.formatWithFileLineNumbers(strictErr)))
	}
	return nil
}

// extractItems turns the document into items.
func (p *chunk) extractItems() error {
	switch p.document[0] {
	case 'n': // Only comments.
		return nil
	case '[':
		p.list.kind = "List"
		return json.Unmarshal(p.document, &p.items, lenient)
	}
	var document struct {
		metav1.TypeMeta
		Items []jsontext.Value `json:"items"`
	}
	if err := json.Unmarshal(p.document, &document, lenient); err != nil {
		return errNotAnObject
	}
	// A long list is cut into several chunks, of which only one has each field.
	if document.APIVersion != "" {
		p.list.apiVersion = document.APIVersion
	}
	if document.Kind != "" {
		p.list.kind = document.Kind
	}
	p.listed = document.Items != nil
	if p.listed || strings.HasSuffix(document.Kind, "List") {
		p.items = document.Items
		return nil
	}
	p.items = []jsontext.Value{p.document}
	return nil
}

func (p *chunk) decodeItem(item jsontext.Value) error {
	kind, err := readTypeMeta(item)
	switch {
	case err != nil:
		return err
	case strings.HasSuffix(kind.Kind, "List"):
		return p.decodeNestedList(item)
	case kind.Kind == "":
		p.count++
		p.untyped = append(p.untyped, item)
		return nil
	}
	p.count++
	return p.decodeObject(item, kind)
}

func (p *chunk) decodeNestedList(item jsontext.Value) error {
	outer, listed := p.list, p.listed
	defer func() { p.list, p.listed = outer, listed }()
	p.list, p.document, p.yaml = &list{}, item, nil
	outerUntyped := p.untyped
	p.untyped = nil
	err := errors.Join(p.decode(), p.decodeUntyped())
	p.untyped = outerUntyped
	return err
}

// decodeUntyped must wait until all chunks of the list have been decoded.
func (p *chunk) decodeUntyped() error {
	if p.listed && p.list.kind == "" {
		return errors.New("a list has no kind; the file may be truncated")
	}
	kind := metav1.TypeMeta{APIVersion: p.list.apiVersion, Kind: strings.TrimSuffix(p.list.kind, "List")}
	for _, item := range p.untyped {
		if err := p.decodeObject(item, kind); err != nil {
			return err
		}
	}
	return nil
}

// readTypeMeta reads no further than it must: these two fields usually come first.
func readTypeMeta(item jsontext.Value) (kind metav1.TypeMeta, err error) {
	fields := jsontext.NewDecoder(bytes.NewBuffer(item), lenient)
	if token, _ := fields.ReadToken(); token.Kind() != jsontext.KindBeginObject {
		return kind, errNotAnObject
	}
	for err == nil && fields.PeekKind() == jsontext.KindString && (kind.Kind == "" || kind.APIVersion == "") {
		switch key, _ := fields.ReadToken(); key.String() {
		case "kind":
			err = json.UnmarshalDecode(fields, &kind.Kind)
		case "apiVersion":
			err = json.UnmarshalDecode(fields, &kind.APIVersion)
		default:
			err = fields.SkipValue()
		}
	}
	return kind, err
}

var lineNumber = regexp.MustCompile(`\bline \d+`)

// formatWithFileLineNumbers corrects the parser, which counts lines from the start of the chunk.
func (p *chunk) formatWithFileLineNumbers(err error) string {
	message := lineNumber.ReplaceAllStringFunc(err.Error(), func(match string) string {
		n, _ := strconv.Atoi(strings.TrimPrefix(match, "line "))
		return fmt.Sprintf("line %d", n+p.firstLine-1)
	})
	if !lineNumber.MatchString(message) {
		message += fmt.Sprintf(", at or after line %d", p.firstLine)
	}
	message = strings.TrimPrefix(strings.TrimPrefix(message, "yaml: "), "unmarshal errors:")
	return strings.Join(strings.Fields(message), " ")
}
