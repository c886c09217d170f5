package nominatedfirst

import (
	"slices"
	"sort"
	"testing"
	"time"

	"k8s.io/kubernetes/pkg/scheduler/framework"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
)

func TestNominatedPodsPassOnlyTheirEquals(t *testing.T) {
	queued := func(name string, priority int32, second int64, node string) *framework.QueuedPodInfo {
		info := &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: st.MakePod().Name(name).Priority(priority).NominatedNodeName(node).Obj()}}
		info.Timestamp = time.Unix(second, 0)
		return info
	}
	queue := []*framework.QueuedPodInfo{
		queued("low-nominated", 1, 0, "node"), queued("late", 2, 2, ""), queued("early", 2, 1, ""),
		queued("late-nominated", 2, 4, "node"), queued("early-nominated", 2, 3, "node"), queued("high", 3, 5, ""),
	}
	sort.Slice(queue, func(i, j int) bool { return (&NominatedFirst{}).Less(queue[i], queue[j]) })
	var actual []string
	for _, info := range queue {
		actual = append(actual, info.Pod.Name)
	}
	if expected := []string{"high", "early-nominated", "late-nominated", "early", "late", "low-nominated"}; !slices.Equal(actual, expected) {
		t.Errorf("the order is %v, expected %v", actual, expected)
	}
}
