package hold

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestTaintOfTheFirstReleaseIsRead(t *testing.T) {
	const key = "status-taint.cluster-autoscaler.kubernetes.io/rescheduler.8f463d94.uid"
	node := &v1.Node{Name: "node", Spec: v1.NodeSpec{Taints: []v1.Taint{{Key: "dedicated"}, {Key: key, Value: "1800000000"}}}}
	require.Equal(t, []Hold{{Node: "node", Preemptor: "uid", Expires: time.Unix(1800000000, 0), TaintKey: key}}, ListTaints(node))
	require.Equal(t, []v1.Taint{{Key: "dedicated"}}, HideOwnTaints(node, sets.New("rescheduler")).Spec.Taints)
	require.Len(t, HideOwnTaints(node, sets.New("another")).Spec.Taints, 2)
}
