package runner

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
)

const (
	scalePatch   = `{"spec": {"replicas": %d}}`
	rolloutPatch = `{"spec": {"template": {
		"metadata": {"annotations": {%q: "%d"}},
		"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "%d"}}}]}}}}`
)

// applyEvents applies each event at its offset from origin. Restarts have
// their own goroutine, because workloads also change while no scheduler runs.
func (s *side) applyEvents(ctx context.Context, origin time.Time) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, restarts := range []bool{false, true} {
		group.Go(func() error {
			for _, event := range s.script.Events {
				if restarts != event.IsRestart() {
					continue
				}
				select {
				case <-time.After(time.Until(origin.Add(event.At))):
				case <-ctx.Done():
					return ctx.Err()
				}
				if err := s.applyEvent(ctx, event); err != nil {
					return fmt.Errorf("event %q: %w", event, err)
				}
				if !restarts {
					s.trace.MaxEventLag = max(s.trace.MaxEventLag, time.Since(origin)-event.At)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (s *side) applyEvent(ctx context.Context, event script.Event) (err error) {
	w := s.script.FindWorkload(event.Workload)
	// Jobs, which are in another API group, have only Create events.
	resource := appsv1.SchemeGroupVersion.WithResource(strings.ToLower(string(w.Kind)) + "s")
	client := s.cluster.Dynamic.Resource(resource).Namespace(metav1.NamespaceDefault)
	switch event.Action {
	case script.Create:
		err = s.cluster.Create(ctx, w.BuildObjects())
	case script.ScaleUp, script.ScaleDown:
		_, err = client.Patch(ctx, w.Name, types.MergePatchType, fmt.Appendf(nil, scalePatch, event.Replicas), metav1.PatchOptions{})
	case script.Rollout:
		patch := fmt.Appendf(nil, rolloutPatch, script.RevisionAnnotation, event.Revision, event.CPU)
		_, err = client.Patch(ctx, w.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	case script.Delete:
		err = client.Delete(ctx, w.Name, metav1.DeleteOptions{})
	case script.RestartScheduler:
		err = s.restartScheduler(ctx, s.schedulers[0])
	case script.RestartSecondScheduler:
		err = s.restartScheduler(ctx, s.schedulers[len(s.schedulers)-1])
	}
	return err
}
