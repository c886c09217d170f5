package simulate

import (
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

// ErrNoWorkload is returned for a manifest that creates no pods.
var ErrNoWorkload = errors.New("found no Pod, Deployment, ReplicaSet, StatefulSet, DaemonSet, Job or CronJob")

// manifest is what is applied to the cluster. Both runs of a comparison share it.
type manifest struct {
	// cluster is the cluster with everything applied but the pods.
	cluster   *snapshot.Cluster
	workloads []*workload
	// superseded are the pods of the workloads' earlier versions.
	superseded sets.Set[*v1.Pod]
	// prebound are the new pods that set spec.nodeName, and so bypass the scheduler.
	prebound sets.Set[*v1.Pod]
	notes    []string
}

func newManifest(cluster *snapshot.Cluster, entries []snapshot.Entry) (*manifest, error) {
	m := &manifest{superseded: sets.New[*v1.Pod](), prebound: sets.New[*v1.Pod]()}
	m.findWorkloads(entries)
	if len(m.workloads) == 0 {
		return nil, ErrNoWorkload
	}
	if err := m.findSupersededPods(cluster); err != nil {
		return nil, err
	}
	applied := slices.DeleteFunc(slices.Clone(entries), func(e snapshot.Entry) bool {
		_, isPod := e.Object.(*v1.Pod)
		return isPod
	})
	m.cluster = cluster.Apply(applied)
	if err := m.expand(); err != nil {
		return nil, err
	}
	return m, m.createSupportingObjects(applied)
}

func (m *manifest) addNote(format string, names sets.Set[string]) {
	if len(names) > 0 {
		m.notes = append(m.notes, fmt.Sprintf(format, snapshot.FormatNames(sets.List(names))))
	}
}

func (m *manifest) findWorkloads(entries []snapshot.Entry) {
	seen, duplicates := map[string]*workload{}, sets.New[string]()
	for _, e := range entries {
		if !isWorkload(e.Object) {
			continue
		}
		e.Object.SetUID(snapshot.GenerateUID(e.Object))
		name := snapshot.Describe(e.Object)
		if earlier := seen[name]; earlier != nil {
			earlier.Entry = e
			duplicates.Insert(name)
			continue
		}
		seen[name] = &workload{Entry: e}
		m.workloads = append(m.workloads, seen[name])
	}
	m.addNote("These appear more than once in the manifest, and the last of each is used: %s.", duplicates)
	// The output of kubectl get all has a Deployment beside its ReplicaSets and pods.
	m.workloads = slices.DeleteFunc(m.workloads, func(w *workload) bool {
		owner := metav1.GetControllerOfNoCopy(w.Object)
		return owner != nil && seen[owner.Kind+" "+w.Object.GetNamespace()+"/"+owner.Name] != nil
	})
}

// findSupersededPods finds the pods of each workload's earlier version, and its rollout.
func (m *manifest) findSupersededPods(cluster *snapshot.Cluster) (err error) {
	byName := map[string]*workload{}
	for _, w := range m.workloads {
		byName[snapshot.Describe(w.Object)] = w
	}
	for _, pod := range cluster.All[*v1.Pod]() {
		for _, name := range snapshot.ListOwnerChain(pod) {
			if w := byName[name]; w != nil {
				w.superseded = append(w.superseded, pod)
				m.superseded.Insert(pod)
				break
			}
		}
	}
	rolling, recreated := sets.New[string](), sets.New[string]()
	for _, w := range m.workloads {
		w.inheritReplicas(cluster.Find(w.Object))
		w.rollout, err = newRollout(cluster, w)
		if err != nil {
			return w.WrapError(err)
		}
		if w.rollout != nil {
			rolling.Insert(snapshot.Describe(w.Object))
		} else if len(w.superseded) > 0 {
			recreated.Insert(snapshot.Describe(w.Object))
		}
	}
	m.addNote("The cluster already has %s. Old pods are deleted as the rolling update allows, and do not count as evicted.", rolling)
	m.addNote("The cluster already has %s. Old pods are removed first, as in a Recreate rollout, and do not count as evicted.", recreated)
	return nil
}

func (m *manifest) expand() error {
	nodes, total := m.cluster.All[*v1.Node](), 0
	for _, w := range m.workloads {
		total += max(0, countReplicas(w.Object, len(nodes)))
		if total > MaxCreatedPods {
			return w.WrapError(fmt.Errorf("the manifest makes more than the limit of %d pods", MaxCreatedPods))
		}
	}
	usedNames := sets.New[cache.ObjectName]()
	for _, pod := range m.cluster.All[*v1.Pod]() {
		usedNames.Insert(cache.MetaObjectToName(pod))
	}
	admission := m.cluster.NewAdmission()
	for _, w := range m.workloads {
		if w.rollout == nil {
			for _, pod := range w.superseded {
				usedNames.Delete(cache.MetaObjectToName(pod))
			}
		}
		if err := w.expand(nodes); err != nil {
			return w.WrapError(err)
		}
		for i, pod := range w.pods {
			// Real names end in random letters, and so never clash.
			for usedNames.Has(cache.MetaObjectToName(pod)) {
				pod.Name += "-new"
			}
			usedNames.Insert(cache.MetaObjectToName(pod))
			pod.UID = "new/" + snapshot.GenerateUID(pod)
			err := admission.Admit(pod)
			if err == nil && i == 0 {
				err = admission.Validate(pod)
			}
			if err != nil {
				return w.WrapError(err)
			}
			if node := pod.Spec.NodeName; node != "" {
				pinToNode(pod, node)
				pod.Spec.PreemptionPolicy = new(v1.PreemptNever)
				m.prebound.Insert(pod)
			}
		}
	}
	return nil
}

func (m *manifest) listSchedulerNames() []string {
	names := sets.New[string]()
	for _, w := range m.workloads {
		for _, pod := range w.pods {
			names.Insert(pod.Spec.SchedulerName)
		}
	}
	return sets.List(names)
}

// listExistingPendingPodNotes warns that the cluster's existing pending pods are not simulated.
func (m *manifest) listExistingPendingPodNotes() []string {
	n := 0
	for _, pod := range m.cluster.All[*v1.Pod]() {
		if pod.Spec.NodeName == "" && !m.superseded.Has(pod) {
			n++
		}
	}
	if n == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The cluster has %d pending pod(s) of its own. They stay pending here, and keep their nominations.", n)}
}
