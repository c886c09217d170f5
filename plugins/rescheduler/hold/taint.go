package hold

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

// Release 0.1.0 stored a hold as the taint taintKeyPrefix + "SCHEDULER.PREEMPTOR=EXPIRY:NoSchedule".
const taintKeyPrefix = "status-taint.cluster-autoscaler.kubernetes.io/rescheduler."

// ListTaints returns the holds among a node's taints.
func ListTaints(node *v1.Node) (holds []Hold) {
	for _, taint := range node.Spec.Taints {
		if name, ok := strings.CutPrefix(taint.Key, taintKeyPrefix); ok {
			_, preemptor, _ := strings.Cut(name, ".")
			h := Hold{Node: node.Name, Preemptor: types.UID(preemptor), TaintKey: taint.Key}
			if unix, err := strconv.ParseInt(taint.Value, 10, 64); err == nil {
				h.Expires = time.Unix(unix, 0)
			}
			holds = append(holds, h)
		}
	}
	return holds
}

// IsOwnTaint reports whether one of the named schedulers added the taint with key. Its
// process must ignore that taint, or it would give up its nomination and evict elsewhere.
func IsOwnTaint(key string, schedulerNames sets.Set[string]) bool {
	name, ok := strings.CutPrefix(key, taintKeyPrefix)
	return ok && slices.ContainsFunc(schedulerNames.UnsortedList(), func(own string) bool { return strings.HasPrefix(name, hashSchedulerName(own)[:8]+".") })
}

// HideOwnTaints returns node, or a shallow copy without the taints that IsOwnTaint selects.
func HideOwnTaints(node *v1.Node, schedulerNames sets.Set[string]) *v1.Node {
	isOwn := func(taint v1.Taint) bool { return IsOwnTaint(taint.Key, schedulerNames) }
	if !slices.ContainsFunc(node.Spec.Taints, isOwn) {
		return node
	}
	visible := *node
	visible.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), isOwn)
	return &visible
}

// RemoveTaints removes the holds of a node that match, and returns them. The list of
// taints is replaced whole, so it is written only if the node has not changed since the read.
func RemoveTaints(ctx context.Context, nodes corev1client.NodeInterface, name string, matches func(Hold) bool) (removed []Hold, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		removed = slices.DeleteFunc(ListTaints(node), func(h Hold) bool { return !matches(h) })
		if len(removed) == 0 {
			return nil
		}
		kept := slices.DeleteFunc(node.Spec.Taints, func(taint v1.Taint) bool {
			return slices.ContainsFunc(removed, func(h Hold) bool { return h.TaintKey == taint.Key })
		})
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": node.ResourceVersion}, "spec": map[string]any{"taints": kept}})
		if err == nil {
			_, err = nodes.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return removed, nil
}
