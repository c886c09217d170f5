package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
	"sigs.k8s.io/yaml/kyaml"
)

type item = map[string]any

func encode(t *testing.T, marshal func(any) ([]byte, error), value any) string {
	text, err := marshal(value)
	require.NoError(t, err)
	return string(text)
}

// groupIntoTypedLists groups items as the API serves them: only the list has a kind.
func groupIntoTypedLists(items []item) (lists []item) {
	for _, original := range items {
		kind, minimal := fmt.Sprint(original["kind"], "List"), item{}
		for key, value := range original {
			if key != "kind" && key != "apiVersion" {
				minimal[key] = value
			}
		}
		if len(lists) == 0 || lists[len(lists)-1]["kind"] != kind {
			lists = append(lists, item{"apiVersion": original["apiVersion"], "kind": kind, "items": []item{}})
		}
		last := lists[len(lists)-1]
		last["items"] = append(last["items"].([]item), minimal)
	}
	return lists
}

func TestAllInputFormatsGiveTheSameReport(t *testing.T) {
	explain := func(stdin, path string) commandResult {
		return runPlugin(t, stdin, "explain", "shop/checkout", "--snapshot", path)
	}
	expected, handWritten := explain("", exampleCluster).stdout, readFile(t, exampleCluster)
	expectText(t, expected, "would evict")
	list := runPlugin(t, "", "snapshot", "--snapshot", exampleCluster, "-o", "json").stdout
	var decoded struct{ Items []item }
	require.NoError(t, json.Unmarshal([]byte(list), &decoded))
	items := decoded.Items
	encodeEach := func(marshal func(any) ([]byte, error), separator string, values []item) (text string) {
		for _, value := range values {
			text += encode(t, marshal, value) + separator
		}
		return text
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(list, "\n", "\r\n"))
	require.NoError(t, err)
	reversed := slices.Clone(items)
	slices.Reverse(reversed)

	for name, text := range map[string]string{
		"JSON list":           list,
		"YAML list":           runPlugin(t, "", "snapshot", "--snapshot", exampleCluster).stdout,
		"KYAML":               encode(t, (&kyaml.Encoder{}).Marshal, item{"apiVersion": "v1", "kind": "List", "items": items}),
		"array, reversed":     encode(t, json.Marshal, reversed),
		"JSON lines":          encodeEach(json.Marshal, "\n", items),
		"JSON documents":      encodeEach(json.Marshal, "\n---\n", items),
		"appended typed YAML": encodeEach(yaml.Marshal, "", groupIntoTypedLists(items)),
		"list of lists":       encode(t, yaml.Marshal, item{"apiVersion": "v1", "kind": "List", "items": groupIntoTypedLists(items)}),
		"end markers":         "%YAML 1.2\n---\n" + encodeEach(yaml.Marshal, "...\n", items),
		"PowerShell":          utf16,
		"Notepad":             "\ufeff" + strings.ReplaceAll(handWritten, "\n", "\r\n"),
		"carriage returns":    strings.ReplaceAll(handWritten, "\n", "\r"),
		"limits only":         strings.ReplaceAll(handWritten, "requests:", "limits:"),
		"capacity only":       strings.ReplaceAll(strings.ReplaceAll(handWritten, "allocatable:", "capacity:"), `, pods: "110"`, ""),
		"twice":               handWritten + "---\n" + handWritten,
	} {
		if actual := explain(text, "-"); actual.stdout != expected {
			t.Errorf("%s: actual %+v", name, actual)
		}
	}

	dumpDirectory := t.TempDir()
	for i, typed := range groupIntoTypedLists(items) {
		directory := filepath.Join(dumpDirectory, fmt.Sprint("namespace-", i))
		require.NoError(t, os.Mkdir(directory, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(directory, "objects.json"), []byte(encode(t, json.Marshal, typed)), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(directory, "logs.txt"), []byte("==== START logs"), 0o600))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dumpDirectory, "events.json"), []byte(`{"kind":"EventList","apiVersion":"v1","items":[{},{}]}`), 0o600))
	if actual := explain("", dumpDirectory); actual.stdout != expected || !strings.Contains(actual.stderr, "Event (2)") {
		t.Errorf("cluster-info dump: actual %+v", actual)
	}
}

func TestInvalidInputErrorNamesFileAndObject(t *testing.T) {
	example := readFile(t, exampleCluster)
	replaceOnce := func(old, with string) string { return strings.Replace(example, old, with, 1) }
	list := runPlugin(t, "", "snapshot", "--snapshot", exampleCluster).stdout
	for expected, text := range map[string]string{
		`Pod batch/train-0: PriorityClass "typo" was not found`:                      replaceOnce("priorityClassName: batch", "priorityClassName: typo"),
		`Pod batch/train-0: spec.containers[0].resources.requests.memory: "12GB" is`: replaceOnce("12Gi", "12GB"),
		`Pod batch/train-0: container "main": memory is negative`:                    replaceOnce("12Gi", "-12Gi"),
		`Pod batch/train-0: spec.containers[0].resources.requests.memory: "1e-99999`: replaceOnce("12Gi", `"1e-999999999"`),
		`Node bare: status.capacity.cpu: 1e999999999 is not`:                         `{"apiVersion":"v1","kind":"Node","metadata":{"name":"bare"},"status":{"capacity":{"cpu":1e999999999}}}`,
		`PodDisruptionBudget shop/web: apiVersion policy/v1beta1 is not supported`:   replaceOnce("policy/v1", "policy/v1beta1"),
		`PodDisruptionBudget shop/web: "2" is neither`:                               replaceOnce("minAvailable: 2", `minAvailable: "2"`),
		`PriorityClass batch: apiVersion v1 is not supported`:                        replaceOnce("scheduling.k8s.io/v1", "v1"),
		`node node-a: the kind must be spelled Node`:                                 replaceOnce("kind: Node\n", "kind: node\n"),
		`logs are mixed in with the objects`:                                         `{"kind":"PodList","apiVersion":"v1","items":[]}` + "\n==== START logs",
		`Pod batch/train-0: spec.priority: expected a value of type int32`:           replaceOnce("priorityClassName: batch", "priority: high"),
		`object node-a: kind is missing`:                                             replaceOnce("kind: Node\n", ""),
		`invalid YAML: line 22`:                                                      replaceOnce("  name: node-a", "\tname: node-a"),
		`a list has no kind; the file may be truncated`:                              strings.TrimSuffix(list, "kind: List\n"),
		`the JSON ends in the middle`:                                                `{"items": [{"kind": "Pod"`,
		`expected a Kubernetes object`:                                               "NAME READY STATUS",
		`found no nodes or pods`:                                                     "",
	} {
		r := runPlugin(t, "", "explain", "shop/checkout", "--snapshot", writeFile(t, "saved.yaml", text))
		expectText(t, r.stderr, "saved.yaml: "+expected)
		if r.status != exitError || r.stdout != "" {
			t.Errorf("%s: actual %+v", expected, r)
		}
	}
}

func TestAppendedObjectsAndDuplicateKeys(t *testing.T) {
	node := func(name string) string {
		return `{"apiVersion":"v1","kind":"Node","metadata":{"name":"` + name + `"}}` + "\n"
	}
	r := runPlugin(t, "# saved by hand\n"+node("first")+node("second"), "snapshot", "--snapshot", "-")
	expectText(t, r.stdout, "name: first", "name: second")
	expectText(t, r.stderr, "The snapshot has no pods")

	r = runPlugin(t, "apiVersion: v1\nkind: Node\nmetadata:\n  name: first\n  name: second\n", "snapshot", "--snapshot", "-")
	expectText(t, r.stderr, `an earlier value in standard input (line 5: key "name" already set`)
}

func TestSnapshotEscapesControlsAndDropsMessages(t *testing.T) {
	const pod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"spec":{"containers":[{"name":"c","image":"a\u007f\u009b"}]},
		"status":{"message":"hunter2","conditions":[{"type":"Ready","status":"False","message":"hunter2"}]}}`
	for _, format := range formats {
		r := runPlugin(t, pod, "snapshot", "--snapshot", "-", "-o", format)
		if r.status != 0 || strings.ContainsAny(r.stdout, "\u007f\u009b") || strings.Contains(r.stdout, "hunter2") {
			t.Errorf("%s: actual %+v", format, r)
		}
	}
}

func TestInvalidArgumentErrors(t *testing.T) {
	huge := writeFile(t, "huge.yaml", formatWorkload("Deployment", "replicas: 2000000000,", "", "1"))
	for expected, args := range map[string][]string{
		"but there is one in shop":                {"explain", "checkout"},
		"must be json or yaml":                    {"explain", "shop/checkout", "-o", "wide"},
		`no profile for the schedulerName`:        {"explain", "shop/checkout", "--config", writeConfigFile(t, "profiles: [{schedulerName: other}]")},
		"maxWastedRounds":                         {"check", "--config", writeConfigFile(t, "profiles: [{pluginConfig: [{name: Rescheduler, args: {maxWastedRounds: 0}}]}]")},
		"Deployment default/new: the manifest ma": {"simulate", "-f", huge},
		"its kind or apiVersion is missing":       {"check", "--config", writeFile(t, "secret.yaml", "password: hunter2")},
		"empty.yaml: found no Pod":                {"simulate", "-f", writeFile(t, "empty.yaml", "")},
	} {
		expectText(t, runPlugin(t, "", append(args, "--snapshot", exampleCluster)...).stderr, expected)
	}
}

func TestUnknownFieldIsReported(t *testing.T) {
	manifest := strings.Replace(readFile(t, exampleManifest), "priorityClassName", "priorityClass", 1)
	expectText(t, runPlugin(t, manifest, "simulate", "-f", "-", "--snapshot", exampleCluster).stderr,
		`unknown field "spec.template.spec.priorityClass" of Deployment shop/payments`)
}
