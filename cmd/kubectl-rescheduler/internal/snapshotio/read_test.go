package snapshotio

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const nodeCount = 5000

// formatNodeList is long enough to be cut into chunks. Its items have no kind.
func formatNodeList(head, item, tail string) string {
	var text strings.Builder
	text.WriteString(head)
	for i := range nodeCount {
		fmt.Fprintf(&text, item, i)
	}
	return text.String() + tail
}

func readText(t *testing.T, limits Limits, text string) (*Contents, error) {
	return Reader{Limits: limits, Stdin: strings.NewReader(text)}.Read(t.Context(), Stdin)
}

func TestLongListsAreReadInOrder(t *testing.T) {
	const padding = "some-padding-to-make-the-list-long"
	for name, text := range map[string]string{
		"YAML":     formatNodeList("apiVersion: v1\nitems:\n", "- metadata:\n    name: n%d\n    finalizers:\n    - "+padding+"\n", "kind: NodeList\n"),
		"indented": formatNodeList("kind: NodeList\napiVersion: v1\nitems:\n", "\n# note\n  - metadata:\n      name: n%d\n      uid: |\n        - "+padding+"\n", ""),
		"anchors": formatNodeList("apiVersion: v1\nkind: NodeList\nitems:\n- metadata: {name: first, labels: &id001 {a: b}}\n",
			"- metadata: {name: n%d, uid: "+padding+", labels: *id001}\n", ""),
		"JSON": formatNodeList(`{"apiVersion":"v1","items":[`, `{"metadata":{"name":"n%d","uid":"`+padding+`"}},`, `{"metadata":{"name":"last"}}],"kind":"NodeList"}`),
	} {
		t.Run(name, func(t *testing.T) {
			contents, err := readText(t, DefaultLimits, text)
			if err != nil {
				t.Fatal(err)
			}
			next := 0
			for _, e := range contents.Entries {
				if e.Object.GetName() == fmt.Sprint("n", next) {
					next++
				}
			}
			if next != nodeCount {
				t.Errorf("read %d of %d nodes in order", next, nodeCount)
			}
		})
	}
}

func TestErrorHasFileLineNumber(t *testing.T) {
	text := formatNodeList("apiVersion: v1\nitems:\n", "- metadata: {name: a-rather-long-name-for-a-node-%d}\n", "- a: b: c\nkind: NodeList\n")
	if _, err := readText(t, DefaultLimits, text); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("line %d:", nodeCount+3)) {
		t.Errorf("actual error %v", err)
	}
}

func TestLimits(t *testing.T) {
	text := formatNodeList("", "---\n{apiVersion: v1, kind: Node, metadata: {name: n%d}}\n", "")
	for expected, limits := range map[string]Limits{
		"limit of 1KiB":       {Bytes: 1 << 10, Objects: nodeCount},
		"limit of 10 objects": {Bytes: 1 << 30, Objects: 10},
	} {
		if _, err := readText(t, limits, text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual error %v, expected %q", err, expected)
		}
	}
	for _, start := range []string{`{"kind":"`, "kind: "} {
		if _, err := readText(t, DefaultLimits, start+strings.Repeat("a", maxChunkBytes+chunkBytes)); err == nil || !strings.Contains(err.Error(), "limit of 64MiB") {
			t.Errorf("actual error %v for an endless object after %s", err, start)
		}
	}

	// Reading this file would give another error.
	path := filepath.Join(t.TempDir(), "large.yaml")
	if err := os.WriteFile(path, []byte(`{"broken"]`+text), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := (Reader{Limits: Limits{Bytes: 64 << 10}}).Read(t.Context(), path); err == nil || !strings.Contains(err.Error(), "large.yaml: the input is larger") {
		t.Errorf("actual error %v for a large file", err)
	}
}
