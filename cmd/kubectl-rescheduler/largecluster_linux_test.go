package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const podsPerNode = 30

// The benchmarks' objects, with words in capitals to fill in.
const (
	nodeTemplate = `{apiVersion: v1, kind: Node, metadata: {name: HOST, uid: uid-HOST, labels: {kubernetes.io/hostname: HOST}},
		status: {allocatable: {cpu: "32", memory: 128Gi, pods: "110"}}}`
	pdbTemplate = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: SPACE, name: APP},
		spec: {maxUnavailable: 1, selector: {matchLabels: {app: APP}}},
		status: {expectedPods: 30, currentHealthy: 30, desiredHealthy: 29, disruptionsAllowed: 1}}`
	// minimalPodTemplate is the hardest case for explain: there is little to decode, and admission to do.
	minimalPodTemplate = `{apiVersion: v1, kind: Pod, metadata: {namespace: SPACE, name: NAME, labels: {app: APP}},
		spec: {nodeName: HOST, priority: RANK, containers: [{name: main, resources: {requests: {cpu: CORES, memory: 2Gi}}}]}}`
	preemptor = `{apiVersion: v1, kind: Pod, metadata: {name: preemptor},
		spec: {priority: 1000, containers: [{name: main, resources: {requests: {cpu: "4"}}}]}}`
)

// largeCluster describes a file of full nodes. A fifth of its workloads have a PDB.
type largeCluster struct {
	nodes   int
	format  string
	minimal bool
}

func (c largeCluster) String() string {
	pods := "full"
	if c.minimal {
		pods = "bare"
	}
	return fmt.Sprintf("nodes=%d/format=%s/pods=%s", c.nodes, c.format, pods)
}

func (c largeCluster) write(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "cluster."+c.format)
	file, err := os.Create(path)
	require.NoError(b, err)
	defer file.Close()
	out := bufio.NewWriter(file)
	pod := minimalPodTemplate
	if !c.minimal {
		pod = readFile(b, "testdata/pod.yaml")
	}
	node, pdb, pod := c.encodeItem(b, nodeTemplate), c.encodeItem(b, pdbTemplate), c.encodeItem(b, pod)
	head, tail := "apiVersion: v1\nitems:\n", "kind: List\n"
	if c.format == formatJSON {
		head, tail = `{"apiVersion":"v1","items":[`, `],"kind":"List"}`
	}

	fmt.Fprint(out, head)
	random := rand.New(rand.NewPCG(1, 2))
	listReplacements := func(n int) []string {
		return []string{"APP", "app-" + strconv.Itoa(n), "SPACE", "team-" + strconv.Itoa(n%50)}
	}
	for n := range c.nodes {
		host := "node-" + strconv.Itoa(n)
		fmt.Fprint(out, strings.ReplaceAll(node, "HOST", host))
		if n%5 == 0 {
			fmt.Fprint(out, strings.NewReplacer(listReplacements(n)...).Replace(pdb))
		}
		for i := range podsPerNode {
			// The sizes of a node's pods add up to 31.5 CPUs.
			app, cores := random.IntN(c.nodes), []string{"150m", "500m", "2500m"}[i%3]
			priority := strconv.Itoa(app % 9 * 100)
			fmt.Fprint(out, strings.NewReplacer(append(listReplacements(app), "HOST", host, "NAME", fmt.Sprintf("app-%d-%d-%d", app, n, i),
				"CORES", cores, `"RANK"`, priority, "RANK", priority)...).Replace(pod))
		}
	}
	fmt.Fprint(out, strings.TrimSuffix(c.encodeItem(b, preemptor), ",\n")+tail)
	require.NoError(b, out.Flush())
	return path
}

func (c largeCluster) encodeItem(b *testing.B, template string) string {
	text, err := yaml.YAMLToJSON([]byte(template))
	require.NoError(b, err)
	if c.format == formatJSON {
		return string(text) + ",\n"
	}
	text, err = yaml.JSONToYAML([]byte("[" + string(text) + "]"))
	require.NoError(b, err)
	return string(text)
}
