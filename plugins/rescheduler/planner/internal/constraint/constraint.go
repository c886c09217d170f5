// Package constraint turns the rejections of filter plugins into constraints on the
// victims. The solver starts with resources only, and a filter's constraints are generated
// once it rejects a candidate. So a profile without that filter loses no time or plan to it.
package constraint

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/dryrun"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// filters lists the supported plugins, each from its own file. Any other is handled by Probe.
var filters = []filter{nodePorts, interPodAffinity, topologySpread, volumeRestrictions}

// filter describes one filter plugin.
type filter struct {
	name string
	// message, if set, is the plugin's only rejection that the generator handles.
	message string
	// newGenerator is called at most once in a decision.
	newGenerator func(context.Context, *Set) (generator, error)
	// ignoresPod, if set, selects the pods that the plugin's PreFilter does not count for
	// pod although its AddPod and RemovePod do. It would then accept a node wrongly.
	ignoresPod func(pod, other *v1.Pod) bool
}

// generator returns what one filter requires for the preemptor to run on a node.
type generator func(context.Context, *nodeindex.Node) []Cover

// Cover requires that at least Count of Pods are removed.
type Cover struct {
	Pods  []*nodeindex.Pod
	Count int
	// Message is the filter's rejection.
	Message string
}

// Terminating is the result of CheckVictim for a pod whose capacity is freed without an eviction.
const Terminating reason.Reason = "Terminating"

// Set holds the constraints of one decision that apply to all nodes.
type Set struct {
	View       *nodeindex.View
	Runner     *dryrun.Runner
	Spread     *nomination.TopologySpread
	Namespaces corelisters.NamespaceLister
	Claims     corelisters.PersistentVolumeClaimLister
	Victims    interface {
		CheckVictim(*nodeindex.Pod) (_ reason.Reason, retryAt time.Time)
	}
	Diagnosis interface{ RecordRetryTime(time.Time) }
	// Truncated is set once a Cover omits pods that may give a better plan.
	Truncated bool

	plugins    []string
	generators []generator // one for each of plugins
	// unresolvableFilters have rejected a node regardless of its pods.
	unresolvableFilters []string
	// infeasibleFilters have rejected a node with all potential victims removed.
	infeasibleFilters []string
}

// AddGenerator enables the generator for a rejection. It reports false if there is none, or if it was enabled.
func (s *Set) AddGenerator(ctx context.Context, rejection *fwk.Status) bool {
	i := slices.IndexFunc(filters, func(f filter) bool {
		return f.name == rejection.Plugin() && (f.message == "" || f.message == rejection.Message())
	})
	if i < 0 || rejection.Code() != fwk.Unschedulable || slices.Contains(s.plugins, rejection.Plugin()) {
		return false
	}
	generate, err := filters[i].newGenerator(ctx, s)
	if err != nil {
		s.Runner.RecordError(err)
		return false
	}
	s.plugins, s.generators = append(s.plugins, rejection.Plugin()), append(s.generators, generate)
	return true
}

// GenerateCovers returns the covers of all enabled generators for n.
func (s *Set) GenerateCovers(ctx context.Context, n *nodeindex.Node) (covers []Cover) {
	for _, generate := range s.generators {
		covers = append(covers, generate(ctx, n)...)
	}
	return covers
}

// AdaptState implements dryrun.Runner's field of that name.
func AdaptState(state fwk.CycleState, pod, other *v1.Pod) fwk.CycleState {
	for i := range filters {
		if f := &filters[i]; f.ignoresPod != nil && f.ignoresPod(pod, other) {
			state = upstream.SkipFilter(state, f.name)
		}
	}
	return state
}

// isFullySupported reports whether a generator handles every rejection of plugin.
func isFullySupported(plugin string) bool {
	return slices.ContainsFunc(filters, func(f filter) bool { return f.name == plugin && f.message == "" })
}

// appendFullCover appends a Cover that requires all of pods to be removed.
func appendFullCover(covers []Cover, pods []*nodeindex.Pod, message string) []Cover {
	if len(pods) == 0 {
		return covers
	}
	return append(covers, Cover{Pods: pods, Count: len(pods), Message: message})
}
