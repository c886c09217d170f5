package snapshot

import (
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"

	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	schedulinglisters "k8s.io/client-go/listers/scheduling/v1"
	"k8s.io/client-go/util/workqueue"
	podapi "k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/core"
	coreconversion "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	builtin "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
)

// Admission runs those of the API server's admission plugins that change
// where a pod can run.
type Admission struct {
	cluster      *Cluster
	classes      schedulinglisters.PriorityClassLister
	limitRanges  map[string][]*v1.LimitRange
	priority     *priority.Plugin
	runtimeClass *runtimeclass.RuntimeClass
	tolerations  *defaulttolerationseconds.Plugin
}

// NewAdmission returns the admission plugins, configured from this cluster.
func (s *Cluster) NewAdmission() *Admission {
	// The factory is never started: the plugins only read its stores.
	factory := informers.NewSharedInformerFactory(nil, 0)
	classes := factory.Scheduling().V1().PriorityClasses()
	for _, class := range append(builtin.SystemPriorityClasses(), s.All[*schedulingv1.PriorityClass]()...) {
		utilruntime.Must(classes.Informer().GetStore().Add(class))
	}
	for _, class := range s.All[*nodev1.RuntimeClass]() {
		utilruntime.Must(factory.Node().V1().RuntimeClasses().Informer().GetStore().Add(class))
	}
	a := &Admission{
		cluster:      s,
		classes:      classes.Lister(),
		limitRanges:  map[string][]*v1.LimitRange{},
		priority:     priority.NewPlugin(),
		runtimeClass: runtimeclass.NewRuntimeClass(),
		tolerations:  defaulttolerationseconds.NewDefaultTolerationSeconds(),
	}
	a.priority.SetExternalKubeInformerFactory(factory)
	a.runtimeClass.SetExternalKubeInformerFactory(factory)
	a.tolerations.InspectFeatureGates(utilfeature.DefaultFeatureGate)
	for _, limits := range s.All[*v1.LimitRange]() {
		a.limitRanges[limits.Namespace] = append(a.limitRanges[limits.Namespace], limits)
	}
	return a
}

// Admit changes a pod as creating it would.
func (a *Admission) Admit(pod *v1.Pod) error {
	setDefaults(pod)
	return a.mutate(pod)
}

// placementField matches the fields of a pod that bear on where it runs.
var placementField = regexp.MustCompile(`\.(resources|affinity|topologySpreadConstraints|tolerations|nodeSelector)\b`)

// Validate returns why the API server would reject an admitted pod. It checks only resources and placement
// fields, because redaction may have invalidated the rest.
func (a *Admission) Validate(pod *v1.Pod) error {
	internal := &core.Pod{}
	if err := coreconversion.Convert_v1_Pod_To_core_Pod(pod, internal, nil); err != nil {
		return err
	}
	options := podapi.GetValidationOptionsFromPodSpecAndMeta(&internal.Spec, nil, &internal.ObjectMeta, nil)
	for _, err := range validation.ValidatePodSpec(&internal.Spec, &internal.ObjectMeta, field.NewPath("spec"), options) {
		if placementField.MatchString(err.Field) {
			return err
		}
	}
	for _, limits := range a.limitRanges[pod.Namespace] {
		if err := limitranger.PodValidateLimitFunc(limits, internal); err != nil {
			return fmt.Errorf("LimitRange %s: %w", limits.Name, err)
		}
	}
	return nil
}

func (a *Admission) mutate(pod *v1.Pod) error {
	plugins, err := a.selectPlugins(pod)
	if err != nil {
		return err
	}
	internal := &core.Pod{}
	if err := coreconversion.Convert_v1_PodSpec_To_core_PodSpec(&pod.Spec, &internal.Spec, nil); err != nil {
		return err
	}
	for _, limits := range a.limitRanges[pod.Namespace] {
		if err := limitranger.PodMutateLimitFunc(limits, internal); err != nil {
			return err
		}
	}
	request := admission.NewAttributesRecord(internal, nil, GetKind(pod).GroupVersionKind, pod.Namespace, pod.Name,
		v1.SchemeGroupVersion.WithResource("pods"), "", admission.Create, nil, false, nil)
	for _, plugin := range plugins {
		if err := plugin.Admit(context.Background(), request, nil); err != nil {
			return err
		}
	}
	podapi.DefaultPodLevelResources(internal)
	if err := coreconversion.Convert_core_PodSpec_To_v1_PodSpec(&internal.Spec, &pod.Spec, nil); err != nil {
		return err
	}
	resolveLabelKeys(pod)
	return nil
}

// selectPlugins leaves out a plugin whose work the pod shows to be done: dumps
// often hold pods without their classes.
func (a *Admission) selectPlugins(pod *v1.Pod) ([]admission.MutationInterface, error) {
	plugins := []admission.MutationInterface{a.tolerations}
	class := pod.Spec.PriorityClassName
	switch _, missing := a.classes.Get(class); {
	case missing == nil, class == "" && pod.Spec.Priority == nil:
		plugins = append(plugins, a.priority)
	case pod.Spec.Priority == nil:
		return nil, fmt.Errorf("PriorityClass %q was not found; add it to the input, or set spec.priority", class)
	}
	if name := pod.Spec.RuntimeClassName; name != nil {
		if a.cluster.Get[*nodev1.RuntimeClass]("", *name) != nil {
			plugins = append(plugins, a.runtimeClass)
		} else if pod.Spec.NodeName == "" && pod.Spec.Overhead == nil {
			return nil, fmt.Errorf("RuntimeClass %q was not found; add it to the input, or set spec.overhead", *name)
		}
	}
	return plugins, nil
}

// admitPods completes the pods that have not been through an API server.
func (s *Cluster) admitPods() error {
	a, entries := s.NewAdmission(), s.entries[getKindOfType[*v1.Pod]()]
	errs := make([]error, len(entries))
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(entries), func(i int) {
		if pod := entries[i].Object.(*v1.Pod); s.Origin == nil || pod.UID == "" {
			errs[i] = a.complete(pod)
		}
	}, workqueue.WithChunkSize(1000))
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return entries[i].WrapError(errs[i])
	}
	return nil
}

func (a *Admission) complete(pod *v1.Pod) error {
	// A status with no conditions was not written by a kubelet.
	if phase := pod.Status.Phase; pod.Spec.NodeName != "" && len(pod.Status.Conditions) == 0 && (phase == "" || phase == v1.PodRunning) {
		pod.Status.Phase = v1.PodRunning
		pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
	}
	if pod.UID != "" && pod.Spec.Priority != nil {
		return nil
	}
	return a.mutate(pod)
}
