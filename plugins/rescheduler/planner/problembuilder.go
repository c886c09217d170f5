package planner

import (
	"context"

	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/constraint"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/solver"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

// buildProblem returns the problem of n, in the memory of the previous one. If a
// cover has too few potential victims, it records why and returns nil.
func (s *nodeSearch) buildProblem(ctx context.Context, n *nodeindex.Node, limit Cost, probed constraint.NodeConstraints) *nodeProblem {
	p := &s.in.buffers.problem
	p.reset(n, limit)
	var remaining []constraint.Cover
	for _, cover := range append(s.constraints.GenerateCovers(ctx, n), probed.Covers...) {
		feasible := s.addCover(ctx, p, &cover)
		if !feasible {
			return nil
		}
		if cover.Count > 0 {
			remaining = append(remaining, cover)
		}
	}
	for _, pod := range n.ListSorted(countPotentialVictims(s.in, n, limit)) {
		s.addPod(ctx, p, pod)
	}
	p.setDemand(s.in)
	p.setSizes(remaining)
	p.addRetentionQuotas(probed.Retentions)
	return p
}

// addCover adds a cover's pods, and lowers its Count by those that are terminating or forced.
func (s *nodeSearch) addCover(ctx context.Context, p *nodeProblem, cover *constraint.Cover) (feasible bool) {
	// With a finite limit a plan exists, so nobody reads the diagnosis.
	needsDiagnosis := p.limit == solver.InfiniteCost
	eligible := 0
	var excluded []exclusion
	for i, pod := range cover.Pods {
		if eligible+len(excluded)+len(cover.Pods)-i < cover.Count {
			break
		}
		switch result := s.addPod(ctx, p, pod); {
		case result == constraint.Terminating:
			cover.Count--
		case result == reason.None:
			eligible++
		case result != reason.InsufficientVictims && needsDiagnosis:
			excluded = append(excluded, exclusion{pod, result})
		}
	}
	if eligible < cover.Count {
		if eligible+len(excluded) >= cover.Count {
			s.diagnosis.recordExclusions(excluded[0].reason, excluded)
		} else if needsDiagnosis {
			s.diagnosis.recordNode(reason.Filter, cover.Message)
		}
		return false
	}
	if eligible == cover.Count {
		for _, pod := range cover.Pods {
			if item := p.findItem(pod); item >= 0 {
				p.numeric.Items[item].Forced = true
			}
		}
		cover.Count = 0
	}
	return true
}

// addPod adds pod to p as an item, a terminating pod or an exclusion, and returns victimFilter's result.
func (s *nodeSearch) addPod(ctx context.Context, p *nodeProblem, pod *nodeindex.Pod) reason.Reason {
	if role, added := p.roles[pod]; added {
		return role.reason
	}
	result, retryAt := s.victims.checkForProblem(p, pod)
	if result == reason.InsufficientVictims {
		return result
	}
	if result != reason.None {
		s.diagnosis.RecordRetryTime(retryAt)
		p.markPod(pod, result)
		return result
	}
	group, err := s.in.view.ListEvictedTogether(ctx, pod)
	if err != nil {
		s.runner.RecordError(err)
		return reason.InsufficientVictims
	}
	if len(group) > 1 {
		return s.addGroup(p, pod, group)
	}
	p.addItem(&s.in.view, group, s.in.canViolatePDBs)
	return reason.None
}

// addGroup adds the live members of pod's group as one item, or excludes pod if any is excluded.
func (s *nodeSearch) addGroup(p *nodeProblem, pod *nodeindex.Pod, members []*nodeindex.Pod) reason.Reason {
	live := make([]*nodeindex.Pod, 0, len(members))
	for _, member := range members {
		if member.IsTerminating() {
			continue
		}
		switch result, retryAt := s.victims.checkGroupMember(p, member); result {
		case reason.None:
			live = append(live, member)
		case constraint.Terminating:
		default:
			s.diagnosis.RecordRetryTime(retryAt)
			if result == reason.PDB {
				s.diagnosis.recordPDBsOf(member)
			}
			p.markPod(pod, result)
			return result
		}
	}
	p.addItem(&s.in.view, live, s.in.canViolatePDBs)
	return reason.None
}

// setDemand computes what victims must free, given the terminating and the nominated pods.
func (p *nodeProblem) setDemand(in *input) {
	n := p.node
	nominated := append(in.profile.NominatedPodsForNode(n.Name), in.foreignNominated[n.Name]...)
	p.nominatedCount = len(nominated)
	var reserved []int64
	for _, info := range nominated {
		if pod := info.GetPod(); pod.UID != in.pod.UID && corev1helpers.PodPriority(pod) >= in.priority {
			reserved = n.AppendSizes(reserved, info.CalculateResource().Resource, 1)
		}
	}
	for _, request := range in.requests {
		dim := n.FindDim(request.ID)
		if dim < 0 {
			continue
		}
		demand := request.Amount - n.Free[dim] - p.sumSizes(p.terminating, dim)
		for row := range n.TerminatingCount {
			demand += n.Size(row, dim)
		}
		for i := dim; i < len(reserved); i += n.Dims {
			demand += reserved[i]
		}
		if demand > 0 {
			p.dims, p.numeric.Demand = append(p.dims, dim), append(p.numeric.Demand, demand)
		}
	}
}
