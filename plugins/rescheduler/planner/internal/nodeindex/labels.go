package nodeindex

import (
	"hash/maphash"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	fwk "k8s.io/kube-scheduler/framework"
)

// LabelBits is a Bloom filter of labels. It avoids most calls to a selector, and never decides a match.
type LabelBits uint64

var labelSeed = maphash.MakeSeed()

func hashLabel(key, value string) LabelBits {
	h := maphash.Comparable(labelSeed, [2]string{key, value})
	return 1<<(h&63) | 1<<(h>>6&63)
}

// HashLabels returns the bits of pod's labels.
func HashLabels(pod *v1.Pod) (bits LabelBits) {
	for key, value := range pod.Labels {
		bits |= hashLabel(key, value)
	}
	return bits
}

// HashSelector returns the bits of the labels that every match must have.
func HashSelector(selector labels.Selector) (bits LabelBits) {
	requirements, _ := selector.Requirements()
	for i := range requirements {
		r := &requirements[i]
		if op := r.Operator(); op == selection.Equals || op == selection.In {
			if values := r.ValuesUnsorted(); len(values) == 1 {
				bits |= hashLabel(r.Key(), values[0])
			}
		}
	}
	return bits
}

// MayContain is false only if a required label is missing.
func (b LabelBits) MayContain(required LabelBits) bool { return b&required == required }

// LabelIndex is the part of a node's summary that selectors need.
type LabelIndex struct {
	bits []LabelBits // by row
	// The required anti-affinity terms of the node's pods, with the hostname or another topology key.
	HostnameTerms, OtherTerms []AntiAffinityTerm
}

// AntiAffinityTerm is one term of a pod, with the bits of its selector.
type AntiAffinityTerm struct {
	Bits LabelBits
	Pod  *Pod
	Term *fwk.AffinityTerm
}

// LabelIndex returns the node's index, which it builds on first use.
func (n *Node) LabelIndex() *LabelIndex {
	if n.labels != nil {
		return n.labels
	}
	x := &LabelIndex{bits: make([]LabelBits, len(n.Pods))}
	for row := range n.Pods {
		p := &n.Pods[row]
		x.bits[row] = HashLabels(p.Object)
		terms := p.Info.GetRequiredAntiAffinityTerms()
		for i := range terms {
			list := &x.OtherTerms
			if terms[i].TopologyKey == v1.LabelHostname {
				list = &x.HostnameTerms
			}
			*list = append(*list, AntiAffinityTerm{HashSelector(terms[i].Selector), p, &terms[i]})
		}
	}
	n.labels = x
	return x
}

// DomainQuery finds the matching pods in topology domains. It is valid for one View.
type DomainQuery struct {
	TopologyKey string
	Bits        LabelBits
	Matches     func(*Pod) bool
	byDomain    map[string][]*Pod
}

// AppendMatches appends the matching pods of n to pods.
func (q *DomainQuery) AppendMatches(pods []*Pod, n *Node) []*Pod {
	for row, bits := range n.LabelIndex().bits {
		if bits.MayContain(q.Bits) && q.Matches(&n.Pods[row]) {
			pods = append(pods, &n.Pods[row])
		}
	}
	return pods
}

// FindInDomain returns n's domain and the matching pods in it. It assumes that hostnames
// are unique. If they are not, the filters reject the candidate, and only that plan is lost.
func (q *DomainQuery) FindInDomain(v *View, n *Node) (domain string, pods []*Pod) {
	domain, labeled := n.Info.Node().Labels[q.TopologyKey]
	if !labeled {
		return "", nil
	}
	if q.TopologyKey == v1.LabelHostname {
		return domain, q.AppendMatches(nil, n)
	}
	if q.byDomain == nil {
		q.byDomain = map[string][]*Pod{}
		rows := v.LoadTable().Rows
		for i := range rows {
			pods = q.AppendMatches(pods[:0], rows[i].Node)
			if len(pods) == 0 {
				continue
			}
			if domain, labeled := rows[i].Node.Info.Node().Labels[q.TopologyKey]; labeled {
				q.byDomain[domain] = append(q.byDomain[domain], pods...)
			}
		}
	}
	return domain, q.byDomain[domain]
}
