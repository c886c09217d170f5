package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/constraint"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

// PodCost is what evicting one pod costs, in the units of policy.PodCost.
type PodCost struct {
	Pod *v1.Pod
	// Size is in thousandths of a CPU equivalent.
	Size int64
	// LostTime is the running time that would be lost, which is zero for a service.
	LostTime time.Duration
	Cost     int64
	// GroupSize and GroupCost are set if the eviction breaks a group.
	GroupSize int
	GroupCost int64
}

// SparedPod is a pod of lower priority on a plan's node that is not a victim.
type SparedPod struct {
	PodCost
	// Why completes the sentence "It was not chosen because".
	Why string
	// irrelevant is set if it frees nothing that the preemptor lacks.
	irrelevant bool
}

// FormatCost writes a disruption cost in CPU-hours.
func FormatCost(cost int64) string { return fmt.Sprintf("%.2f", policy.ToCPUHours(cost)) }

// FormatSize writes a size in CPU equivalents.
func FormatSize(size int64) string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", float64(size)/1000), "0"), ".")
}

func (c PodCost) String() string {
	text := fmt.Sprintf("priority %d, size %s, lost running time %s, cost %s", corev1helpers.PodPriority(c.Pod), FormatSize(c.Size), c.LostTime, FormatCost(c.Cost))
	if c.GroupSize > 0 {
		text += fmt.Sprintf(", or %s with its group of %d", FormatCost(c.GroupCost), c.GroupSize)
	}
	return text
}

// describePod shows the pod's gang if victimCount evictions break it.
func describePod(view *nodeindex.View, p *nodeindex.Pod, victimCount int) PodCost {
	cost := &view.LoadAttributes(p).Cost
	described := PodCost{Pod: p.Object, Size: cost.Size, LostTime: time.Duration(cost.GetLostSeconds(view.Now())) * time.Second, Cost: cost.Evaluate(view.Now())}
	if g := view.FindGang(p); g != nil && victimCount > g.SpareCount {
		described.GroupSize, described.GroupCost = g.Size(), view.GetGangCost(g)
	}
	return described
}

// setVictims sorts victims, and fills in the fields that describe them.
func (p *Plan) setVictims(view *nodeindex.View, victims []*nodeindex.Pod) {
	slices.SortFunc(victims, func(a, b *nodeindex.Pod) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), nodeindex.CompareNames(a, b))
	})
	p.Victims, p.DisruptedPods = listObjects(victims), len(victims)
	victimCounts := map[*nodeindex.Gang]int{}
	for _, victim := range victims {
		victimCounts[view.FindGang(victim)]++
	}
	for g, count := range victimCounts {
		if g != nil && count > g.SpareCount {
			p.DisruptedPods += max(0, g.Size()-count)
		}
	}
	for _, victim := range victims {
		p.VictimCosts = append(p.VictimCosts, describePod(view, victim, victimCounts[view.FindGang(victim)]))
	}
}

// listSpared returns the pods that c leaves running on its node, the relevant ones first, by priority and then cost.
// Unless all is set, it omits the priorities above those of c's victims.
func (s *search) listSpared(c *candidate, isOptimal, all bool) (spared []SparedPod) {
	for row := c.node.TerminatingCount; row < len(c.node.Pods) && len(c.victims) > 0; row++ {
		p := &c.node.Pods[row]
		if p.Priority >= s.in.priority || int64(p.Priority) > c.cost.Priority && !all {
			break
		}
		result, _ := s.victims.CheckVictim(p)
		if result == constraint.Terminating || slices.Contains(c.victims, p) {
			continue
		}
		described := SparedPod{PodCost: describePod(&s.in.view, p, 1)}
		switch {
		case !s.freesLackingResource(p):
			described.Why, described.irrelevant = "it frees no resource that is lacking", true
		case result != reason.None:
			described.Why = "it may not be evicted (" + string(result) + ")"
		case int64(p.Priority) > c.cost.Priority:
			described.Why = "its priority is higher"
		case int64(p.Priority) == c.cost.Priority && max(described.Cost, described.GroupCost) > c.cost.Disruption:
			described.Why = "it alone costs more than the plan"
		case isOptimal:
			described.Why = "no plan with it costs less"
		default:
			described.Why = "no cheaper plan with it was found"
		}
		spared = append(spared, described)
	}
	slices.SortFunc(spared, func(a, b SparedPod) int {
		if a.irrelevant && !b.irrelevant {
			return 1
		} else if b.irrelevant && !a.irrelevant {
			return -1
		}
		return cmp.Or(cmp.Compare(corev1helpers.PodPriority(a.Pod), corev1helpers.PodPriority(b.Pod)), cmp.Compare(a.Cost, b.Cost),
			strings.Compare(a.Pod.Name, b.Pod.Name), strings.Compare(a.Pod.Namespace, b.Pod.Namespace))
	})
	return spared
}

func (s *search) freesLackingResource(p *nodeindex.Pod) bool {
	return slices.ContainsFunc(s.in.requests, func(r upstream.ResourceRequest) bool {
		dim := p.Node.FindDim(r.ID)
		return dim >= 0 && r.Amount > p.Node.Free[dim] && p.Size(dim) > 0
	})
}
