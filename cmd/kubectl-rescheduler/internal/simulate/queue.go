package simulate

import (
	"cmp"
	"encoding/json"
	"slices"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/offline"
)

// podBatch is pods that are tried in order, of which none can be placed while the first cannot. One failed
// attempt thus applies to all replicas.
type podBatch struct {
	pods        []*v1.Pod
	priority    int32
	sequence    int
	replacement bool
	// ordered is set for a StatefulSet's pods, and unset for pods that are only equivalent.
	ordered bool
	rollout *rollout

	// failure is the last attempt of the first pod, made after so many placements.
	failure  *offline.Attempt
	failedAt int
}

// queue orders batches as the scheduler orders pods: by priority, then by creation.
type queue struct {
	// active batches have not failed yet. Both lists have the next batch last.
	active, unschedulable []*podBatch
	byEquivalenceKey      map[equivalenceKey]*podBatch
	batches               int
}

type equivalenceKey struct {
	pod         string
	replacement bool
}

// add appends pod to the batch of equivalent pods, or begins a new one.
func (q *queue) add(pod *v1.Pod, replacement bool) error {
	signature, err := computeSchedulingSignature(pod)
	if err != nil {
		return err
	}
	key := equivalenceKey{signature, replacement}
	if batch := q.byEquivalenceKey[key]; batch != nil && len(batch.pods) > 0 {
		batch.pods = append(batch.pods, pod)
		return nil
	}
	q.byEquivalenceKey[key] = q.addBatch(&podBatch{pods: []*v1.Pod{pod}, replacement: replacement})
	return nil
}

func (q *queue) addBatch(batch *podBatch) *podBatch {
	q.batches++
	batch.priority, batch.sequence = corev1helpers.PodPriority(batch.pods[0]), q.batches
	q.active = insertSorted(q.active, batch)
	return batch
}

func insertSorted(batches []*podBatch, batch *podBatch) []*podBatch {
	index, _ := slices.BinarySearchFunc(batches, batch, func(a, b *podBatch) int { return cmp.Or(cmp.Compare(a.priority, b.priority), b.sequence-a.sequence) })
	return slices.Insert(batches, index, batch)
}

// pop removes an active batch, or else one that has not been tried since the last placement, which may
// have freed capacity or a PDB's disruptions.
func (q *queue) pop(placements int) *podBatch {
	if n := len(q.active); n > 0 {
		batch := q.active[n-1]
		q.active = q.active[:n-1]
		return batch
	}
	for i, batch := range slices.Backward(q.unschedulable) {
		if batch.failedAt < placements {
			q.unschedulable = slices.Delete(q.unschedulable, i, i+1)
			return batch
		}
	}
	return nil
}

func (q *queue) markUnschedulable(batch *podBatch, failure *offline.Attempt, placements int) {
	batch.failure, batch.failedAt = failure, placements
	q.unschedulable = insertSorted(q.unschedulable, batch)
}

// computeSchedulingSignature is equal for two pods only if no node can tell them
// apart. It leaves out the token volume, whose name is random.
func computeSchedulingSignature(pod *v1.Pod) (string, error) {
	normalized := v1.Pod{Namespace: pod.Namespace, Labels: pod.Labels, Spec: *pod.Spec.DeepCopy()}
	spec := &normalized.Spec
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v v1.Volume) bool { return v.Projected != nil })
	for _, containers := range [][]v1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			for j := range containers[i].VolumeMounts {
				containers[i].VolumeMounts[j].Name = ""
			}
		}
	}
	// Each of these has claims of its own.
	if len(spec.ResourceClaims) > 0 || slices.ContainsFunc(spec.Volumes, func(v v1.Volume) bool { return v.Ephemeral != nil }) {
		normalized.Name = pod.Name
	}
	signature, err := json.Marshal(normalized)
	return string(signature), err
}
