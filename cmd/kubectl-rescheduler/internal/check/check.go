// Package check finds cluster configuration that prevents preemption.
package check

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/offline"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
)

// Options identifies the scheduler to check.
type Options struct {
	Config offline.Config
	// Reviews is nil without a live cluster.
	Reviews authorizationclient.SubjectAccessReviewInterface
	// APIs is nil if the served APIs are not to be checked.
	APIs *kubeversion.APIChecker
	// User is the scheduler's user name.
	User string
}

// Run runs every check.
func Run(ctx context.Context, s *snapshot.Cluster, options Options) (*report.CheckReport, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var critical []*v1.Pod
	var schedulerNames []string
	for _, pod := range s.All[*v1.Pod]() {
		if pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && options.Config.HasProfile(pod.Spec.SchedulerName) &&
			policy.IsSystemCritical(corev1helpers.PodPriority(pod)) {
			critical, schedulerNames = append(critical, pod), append(schedulerNames, pod.Spec.SchedulerName)
		}
	}
	scheduler, err := offline.New(ctx, s, options.Config, schedulerNames...)
	if err != nil {
		return nil, err
	}
	versionCheck, err := checkVersion(ctx, s.Origin, options.APIs)
	if err != nil {
		return nil, err
	}
	permissionCheck, err := checkPermissions(ctx, options.Reviews, options.User, findHoldNamespace(options))
	if err != nil {
		return nil, err
	}
	criticalFindings, err := findBlockedCriticalPods(ctx, scheduler, critical)
	if err != nil {
		return nil, err
	}
	checks := []report.Check{
		versionCheck,
		permissionCheck,
		{Name: "Annotations", Findings: append(findObsoleteAnnotations(s), findInvalidCheckpoints(s)...)},
		checkPDBs(s, scheduler),
		{Name: "Critical pods", Findings: criticalFindings},
		{Name: "Holds", Findings: findStaleHolds(s)},
	}
	for i := range checks {
		if checks[i].Findings == nil {
			checks[i].Findings = []report.Finding{}
		}
	}
	return &report.CheckReport{Checks: checks, Notes: scheduler.Notes()}, nil
}

// findHoldNamespace assumes, without a configuration, that a ServiceAccount is the chart's.
func findHoldNamespace(options Options) string {
	if namespace, ok := options.Config.GetHoldNamespace(); ok {
		return namespace
	}
	if _, name, err := serviceaccount.SplitUsername(options.User); err == nil {
		return name + "-holds"
	}
	return config.DefaultHoldNamespace
}

func findBlockedCriticalPods(ctx context.Context, scheduler *offline.Scheduler, pods []*v1.Pod) (findings []report.Finding, err error) {
	for _, pod := range pods {
		attempt, err := scheduler.SchedulePod(ctx, pod, offline.Options{})
		if err != nil {
			return nil, err
		}
		if attempt.Rejection != "" {
			findings = append(findings, report.Finding{
				Object:  snapshot.Describe(pod),
				Problem: fmt.Sprintf("it is pending, and no eviction lets it run. %s Preemption: %s", attempt.FitError, attempt.Rejection),
				Remedy:  "`kubectl rescheduler explain` on this pod gives a remedy for each reason.",
			})
		}
	}
	return findings, nil
}

func findStaleHolds(s *snapshot.Cluster) (findings []report.Finding) {
	pending := sets.New[types.UID]()
	for _, pod := range s.All[*v1.Pod]() {
		if policy.IsPending(pod) {
			pending.Insert(pod.UID)
		}
	}
	for h, stored := range s.Holds() {
		var cause string
		switch expired, orphaned := h.CheckStale(s.Now, pending); {
		case expired:
			cause = "has expired"
		case orphaned:
			cause = "is for a pod that is no longer pending"
		default:
			continue
		}
		finding := report.Finding{
			Object:  snapshot.Describe(stored),
			Problem: fmt.Sprintf("the hold on node %q %s, and keeps another scheduler from that capacity.", h.Node, cause),
			Remedy:  "A running Rescheduler removes it within seconds. Otherwise run `kubectl rescheduler release-holds`.",
		}
		if h.TaintKey != "" {
			finding.Problem = fmt.Sprintf("the hold %s %s, and keeps other schedulers off the node.", h.TaintKey, cause)
			finding.Remedy = "Run `kubectl rescheduler release-holds`."
		}
		findings = append(findings, finding)
	}
	return findings
}
