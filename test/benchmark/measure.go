package main

import (
	"context"
	"errors"
	"runtime"
	"runtime/pprof"
	"time"

	"golang.org/x/sys/unix"
	v1 "k8s.io/api/core/v1"
	"k8s.io/component-base/metrics/legacyregistry"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler"
	"kube-rescheduler.dev/rescheduler/test/framework/fakecluster"
)

// result is one side's run through a scenario.
type result struct {
	// first is the first call, on cold caches. The other costs leave it out.
	first       time.Duration
	warm        bool
	calls       int
	cpu         time.Duration
	allocations uint64

	// heap is what is live at the end, the generated objects included.
	heap uint64

	plans, unproven int
	victims         int
	// topPriorities adds up the highest victim priority of each plan.
	topPriorities int64
}

// measure lets a scenario's pods arrive one by one. Each is bound where it
// fits, or where PostFilter nominates it once the victims have left.
func measure(ctx context.Context, s scenario, load load, side, configuration string) (result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	factory := rescheduler.NewFactory()
	if s.stopsClock {
		factory = rescheduler.NewFactoryWithClock(&simulatedClock{})
	}
	c, err := newBenchmarkCluster(ctx, configuration, factory, load.objects)
	if err != nil {
		return result{}, err
	}

	res := result{unproven: -int(sumCounter("rescheduler_unproven_plans_total"))}
	for pod := range load.pendingPods {
		if err := c.addPendingPod(ctx, pod, s.churn); err != nil {
			return res, err
		}
		cycle, err := c.Schedule(ctx, pod)
		if err != nil {
			return res, err
		}
		if cycle.Node == "" {
			cycle.Node, err = res.preempt(ctx, c, side, pod, cycle)
			if err != nil {
				return res, err
			}
		}
		c.bindOrDeletePod(pod, cycle.Node)
		if res.calls == s.calls {
			break
		}
	}
	if res.calls == 0 {
		return res, errors.New("fewer than two pods had to preempt")
	}
	runtime.GC()
	var end runtime.MemStats
	runtime.ReadMemStats(&end)
	runtime.KeepAlive(c)
	runtime.KeepAlive(load)
	res.heap = end.HeapAlloc
	res.unproven += int(sumCounter("rescheduler_unproven_plans_total"))
	return res, nil
}

// preempt times one PostFilter call, and returns the node that it has cleared.
func (res *result) preempt(ctx context.Context, c *benchmarkCluster, side string, pod *v1.Pod, cycle fakecluster.Cycle) (string, error) {
	var nomination *fwk.PostFilterResult
	var status *fwk.Status
	var before, after runtime.MemStats
	var cpu time.Duration
	pprof.Do(ctx, pprof.Labels("side", side), func(ctx context.Context) {
		runtime.ReadMemStats(&before)
		start := readCPUTime()
		nomination, status = c.Profile.RunPostFilterPlugins(ctx, cycle.State, pod, cycle.Statuses)
		cpu = readCPUTime() - start
		runtime.ReadMemStats(&after)
	})
	if !res.warm {
		res.warm, res.first = true, cpu
	} else {
		res.calls, res.cpu, res.allocations = res.calls+1, res.cpu+cpu, res.allocations+after.Mallocs-before.Mallocs
	}
	node, victims, err := c.completePreemption(ctx, pod, nomination, status)
	if node == "" || err != nil {
		return "", err
	}
	top := corev1helpers.PodPriority(victims[0])
	for _, victim := range victims {
		top = max(top, corev1helpers.PodPriority(victim))
	}
	res.plans, res.victims, res.topPriorities = res.plans+1, res.victims+len(victims), res.topPriorities+int64(top)
	return node, nil
}

func readCPUTime() time.Duration {
	var t unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t); err != nil {
		panic(err)
	}
	return time.Duration(t.Nano())
}

func sumCounter(metric string) (sum float64) {
	families, _ := legacyregistry.DefaultGatherer.Gather()
	for _, family := range families {
		if family.GetName() == metric {
			for _, series := range family.GetMetric() {
				sum += series.GetCounter().GetValue()
			}
		}
	}
	return sum
}
