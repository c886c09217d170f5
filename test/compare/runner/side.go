package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"kube-rescheduler.dev/rescheduler/test/compare/script"
	"kube-rescheduler.dev/rescheduler/test/compare/trace"
	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// side is one control plane and its schedulers.
type side struct {
	name   string
	script *script.Script
	// schedulers begins with the default scheduler and ends with the second, which may be the same process.
	schedulers  []*scheduler
	hasTakeover bool

	cluster  *controlplane.Cluster
	recorder *trace.Recorder
	trace    trace.Trace
}

func (s *side) start(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.cluster, err = controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		return err
	}
	if err := s.cluster.GrantOptionalPermissions(ctx); err != nil {
		return err
	}
	if err := s.cluster.StartWorkloadControllers(ctx); err != nil {
		return err
	}
	if err := s.cluster.Create(ctx, s.script.BuildNodes()); err != nil {
		return err
	}
	return s.startSchedulers(ctx)
}

func (s *side) stop() {
	if s.cluster != nil {
		s.cluster.Stop()
	}
}

// fillCluster creates the preexisting workloads one at a time, so that none preempts another.
func (s *side) fillCluster(ctx context.Context) error {
	for _, w := range s.script.Workloads {
		if !w.Preexisting {
			continue
		}
		if err := s.cluster.Create(ctx, w.BuildObjects()); err != nil {
			return err
		}
		if err := s.waitUntilScheduled(ctx, w); err != nil {
			return err
		}
	}
	return controlplane.Wait(ctx, "the preexisting pods to be Ready", func(context.Context) error { return s.checkIdle() })
}

// runScript applies the events, waits until the cluster has settled, and fills s.trace.
func (s *side) runScript(ctx context.Context, origin time.Time) error {
	factory := informers.NewSharedInformerFactory(s.cluster.Client, 0)
	defer factory.Shutdown()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.recorder = trace.NewRecorder(origin)
	if _, err := factory.Core().V1().Pods().Informer().AddEventHandler(s.recorder); err != nil {
		return err
	}
	if _, err := factory.Core().V1().Nodes().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: s.recorder.RecordNodeUpdate}); err != nil {
		return err
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())

	if err := s.applyEvents(ctx, origin); err != nil {
		return err
	}
	s.trace.Settled = s.waitUntilSettled(ctx, s.computeQuietPeriod)
	if err := errors.Join(s.collectCounters(ctx, s.schedulers...), s.collectEvents(ctx)); err != nil {
		return err
	}
	s.recorder.CopyTo(&s.trace)
	if s.hasTakeover && s.trace.Settled {
		return s.runTakeover(ctx)
	}
	return nil
}

func (s *side) collectEvents(ctx context.Context) error {
	events, err := s.cluster.Client.CoreV1().Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "reason!=FailedScheduling"})
	if err != nil {
		return fmt.Errorf("listing events: %w", err)
	}
	s.recorder.RecordEvents(events.Items)
	return nil
}

// runTakeover replaces the schedulers with the baseline, and records which pending pods then start.
func (s *side) runTakeover(ctx context.Context) error {
	for _, scheduler := range s.schedulers {
		scheduler.process.Stop()
	}
	if _, err := s.cluster.StartScheduler(ctx, newBaselineScheduler(s.script.Mode).options); err != nil {
		return fmt.Errorf("starting the takeover: %w", err)
	}
	s.waitUntilSettled(ctx, func() time.Duration { return takeoverQuietPeriod })
	for _, pod := range s.trace.Pods {
		if pod.IsPending() && controlplane.Running().Met(s.cluster.Recorder.Pod(pod.Name)) {
			s.trace.StartedAfterTakeover = append(s.trace.StartedAfterTakeover, pod.Name)
		}
	}
	return ctx.Err()
}
