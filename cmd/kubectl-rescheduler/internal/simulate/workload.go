package simulate

import (
	"fmt"
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/daemon"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	"k8s.io/utils/ptr"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

// MaxCreatedPods is the most pods that one simulation creates.
const MaxCreatedPods = 150_000

// workload is an object of the manifest that makes pods, or is one.
type workload struct {
	snapshot.Entry
	pods []*v1.Pod
	// supporting are the objects that its controller would create beside the pods.
	supporting []snapshot.Object
	// superseded are the pods of its earlier version. Without a rollout they go first.
	superseded []*v1.Pod
	rollout    *rollout
}

func isWorkload(obj snapshot.Object) bool {
	_, isPod := obj.(*v1.Pod)
	return isPod || snapshot.GetPodTemplate(obj) != nil
}

// inheritReplicas gives a workload that leaves its replicas to an autoscaler those
// of its live version, which may be nil.
func (w *workload) inheritReplicas(live snapshot.Object) {
	replicas := snapshot.GetReplicasField(w.Object)
	if replicas == nil {
		return
	}
	if live != nil && *replicas == nil {
		*replicas = *snapshot.GetReplicasField(live)
	}
	if *replicas == nil {
		*replicas = new(int32(max(1, len(w.superseded))))
	}
}

// countReplicas is how many pods the workload runs at once.
func countReplicas(obj snapshot.Object, nodes int) int {
	switch o := obj.(type) {
	case *appsv1.DaemonSet:
		return nodes
	case *batchv1.Job:
		return computeParallelism(&o.Spec)
	case *batchv1.CronJob:
		if ptr.Deref(o.Spec.Suspend, false) {
			return 0
		}
		return computeParallelism(&o.Spec.JobTemplate.Spec)
	}
	if replicas := snapshot.GetReplicasField(obj); replicas != nil {
		return int(**replicas)
	}
	return 1
}

func computeParallelism(job *batchv1.JobSpec) int {
	if ptr.Deref(job.Suspend, false) {
		return 0
	}
	limit := ptr.Deref(job.Parallelism, 1)
	return int(min(limit, ptr.Deref(job.Completions, limit)))
}

// expand makes the pods as the workload's controller would.
func (w *workload) expand(nodes []*v1.Node) error {
	n := countReplicas(w.Object, len(nodes))
	if n < 0 {
		return fmt.Errorf("the number of replicas is negative: %d", n)
	}
	switch o := w.Object.(type) {
	case *v1.Pod:
		w.pods = []*v1.Pod{copyAsPending(o)}
		return nil
	case *appsv1.DaemonSet:
		return w.expandDaemonSet(o, nodes)
	case *appsv1.StatefulSet:
		return w.expandStatefulSet(o)
	case *appsv1.Deployment:
		return w.replicate(w.addReplicaSet(o), n)
	}
	return w.replicate(w.Object, n)
}

func (w *workload) replicate(owner snapshot.Object, n int) error {
	for i := range n {
		if _, err := w.addPod(owner, strconv.Itoa(i)); err != nil {
			return err
		}
	}
	return nil
}

func (w *workload) addPod(owner snapshot.Object, suffix string) (*v1.Pod, error) {
	pod, err := controller.GetPodFromTemplate(snapshot.GetPodTemplate(owner), owner, metav1.NewControllerRef(owner, snapshot.GetKind(owner).GroupVersionKind))
	if err != nil {
		return nil, err
	}
	pod.Namespace, pod.Name = owner.GetNamespace(), w.Object.GetName()+"-"+suffix
	if job, ok := owner.(*batchv1.Job); ok {
		maps.Copy(pod.Labels, labels.Set{batchv1.JobNameLabel: job.Name, "job-name": job.Name})
	}
	w.pods = append(w.pods, pod)
	return pod, nil
}

// addReplicaSet matters because the scheduler spreads a ReplicaSet's pods by default.
func (w *workload) addReplicaSet(d *appsv1.Deployment) *appsv1.ReplicaSet {
	hash := controller.ComputeHash(&d.Spec.Template, nil)
	set := &appsv1.ReplicaSet{
		Namespace: d.Namespace, Name: d.Name + "-" + hash,
		Spec: appsv1.ReplicaSetSpec{Template: *d.Spec.Template.DeepCopy()},
	}
	set.UID = snapshot.GenerateUID(set)
	metav1.SetMetaDataLabel(&set.Spec.Template.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	set.Spec.Selector = &metav1.LabelSelector{MatchLabels: set.Spec.Template.Labels}
	w.supporting = append(w.supporting, set)
	return set
}

func (w *workload) expandDaemonSet(set *appsv1.DaemonSet, nodes []*v1.Node) error {
	for _, node := range nodes {
		if runs, _ := daemon.NodeShouldRunDaemonPod(klog.Background(), node, set.DeepCopy()); !runs {
			continue
		}
		pod, err := w.addPod(set, node.Name)
		if err != nil {
			return err
		}
		daemonutil.AddOrUpdateDaemonPodTolerations(&pod.Spec)
		pinToNode(pod, node.Name)
	}
	return nil
}

func (w *workload) expandStatefulSet(set *appsv1.StatefulSet) error {
	first := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	for i := range int(*set.Spec.Replicas) {
		ordinal := strconv.Itoa(first + i)
		pod, err := w.addPod(set, ordinal)
		if err != nil {
			return err
		}
		maps.Copy(pod.Labels, labels.Set{appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: ordinal})
		for _, template := range set.Spec.VolumeClaimTemplates {
			claim := template.DeepCopy()
			claim.Namespace, claim.Name = set.Namespace, template.Name+"-"+pod.Name
			w.supporting = append(w.supporting, claim)
			pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: template.Name,
				PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}})
		}
	}
	return nil
}

// isOrdered reports whether each pod waits for the one before it to run.
func (w *workload) isOrdered() bool {
	set, ok := w.Object.(*appsv1.StatefulSet)
	return ok && set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

// copyAsPending returns a copy of a pod that has yet to be scheduled. A pod that
// was saved from a cluster loses its node; one written by hand keeps it.
func copyAsPending(pod *v1.Pod) *v1.Pod {
	pod = pod.DeepCopy()
	if pod.Status.Phase != "" {
		pod.Spec.NodeName = ""
	}
	pod.DeletionTimestamp = nil
	pod.Status = v1.PodStatus{Phase: v1.PodPending, ResourceClaimStatuses: pod.Status.ResourceClaimStatuses}
	return pod
}

func pinToNode(pod *v1.Pod, node string) {
	pod.Spec.NodeName = ""
	pod.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(pod.Spec.Affinity, node)
}
