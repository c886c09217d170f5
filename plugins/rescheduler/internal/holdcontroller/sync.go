package holdcontroller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/metrics"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream"
)

const (
	// maxSchedulers bounds a preemptor's placeholders, since any pod can name a new scheduler.
	maxSchedulers = 4
	// expiryTolerance saves a write each time that a Request's Expires moves a little.
	expiryTolerance = 15 * time.Second
	syncTimeout     = 30 * time.Second
)

var (
	errNotPermitted  = errors.New("the role may not create and delete pods in holdNamespace")
	errProbeInFlight = errors.New("another placeholder is being created after a failure")
)

// syncState is a copy of what the Controller knows of one preemptor.
type syncState struct {
	entry
	placeholders map[string]*v1.Pod
	// schedulerNames are those that need a placeholder.
	schedulerNames []string
	released       bool
}

// sync makes one preemptor's placeholders match its entry.
func (c *Controller) sync(ctx context.Context, uid types.UID) error {
	c.syncLocks.LockKey(string(uid))
	defer c.syncLocks.UnlockKey(string(uid)) //nolint:errcheck // It always returns nil.
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	s, now := c.beginSync(uid), c.options.Clock.Now()
	var errs []error
	if s.released || !s.Expires.After(now) {
		for _, pod := range s.placeholders {
			if h, _ := hold.Parse(pod); s.released {
				errs = append(errs, c.deletePlaceholder(ctx, uid, pod, metrics.HoldReleased))
			} else if !h.Expires.After(now) {
				errs = append(errs, c.deletePlaceholder(ctx, uid, pod, metrics.HoldExpired))
			}
		}
		return errors.Join(errs...)
	}
	for _, pod := range s.placeholders {
		if !slices.Contains(s.schedulerNames, pod.Spec.SchedulerName) {
			errs = append(errs, c.deletePlaceholder(ctx, uid, pod, metrics.HoldReleased))
		}
	}
	for _, schedulerName := range s.schedulerNames {
		err := c.syncPlaceholder(ctx, s, schedulerName)
		if isDenied(err) {
			if !s.denied {
				s.denied = true
				c.markDenied(uid)
				c.skipHold(ctx, s.Preemptor, err)
			}
			err = nil
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// beginSync also drops the entry of a preemptor that is no longer pending.
func (c *Controller) beginSync(uid types.UID) (s syncState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.placeholders = maps.Clone(c.placeholders[uid])
	e := c.entries[uid]
	if e == nil {
		// The watch shows a preemptor before its placeholder.
		s.released = !c.pendingPods.Has(uid)
		return s
	}
	if current := upstream.GetCachedPod(c.pods, e.Preemptor); current == nil || !policy.IsPending(current) {
		delete(c.entries, uid)
		s.released = true
		return s
	}
	s.entry, s.released, s.schedulerNames = *e, e.Node == "", c.listSchedulerNames(e)
	e.renewalDue = false
	return s
}

// listSchedulerNames returns the other schedulers that could take e's capacity, the most likely first.
func (c *Controller) listSchedulerNames(e *entry) (names []string) {
	add := func(name string) {
		if len(names) < maxSchedulers && !c.options.SchedulerNames.Has(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if c.options.Namespace == "" {
		return nil
	}
	add(v1.DefaultSchedulerName)
	for _, pod := range e.Removed {
		add(pod.Spec.SchedulerName)
	}
	for _, pod := range c.placeholders[e.Preemptor.UID] {
		add(pod.Spec.SchedulerName)
	}
	for name := range c.schedulableCounts {
		add(name)
	}
	return names
}

// syncPlaceholder also restores a nomination that the other scheduler has cleared, as it does when
// it preempts on the node. That cannot harm its preemptor, which outranks the placeholder.
func (c *Controller) syncPlaceholder(ctx context.Context, s syncState, schedulerName string) (err error) {
	uid, submitted := s.Preemptor.UID, hold.NewPlaceholder(s.Preemptor, c.options.Namespace, schedulerName, s.Expires)
	pod := s.placeholders[submitted.Name]
	if s.denied && (pod == nil || pod.Status.NominatedNodeName == "") {
		return nil
	}
	if pod == nil {
		pod, err = c.createPlaceholder(ctx, submitted, s.Preemptor)
		if err != nil {
			return err
		}
	}
	requestsAltered, err := hold.CheckAdmitted(pod, submitted)
	if err != nil {
		return cmp.Or(c.deletePlaceholder(ctx, uid, pod, ""), err)
	}
	if requestsAltered {
		c.reportOnce(ctx, "A hold is not the size of its preemptor", fmt.Errorf("%w's requests; check the namespace's LimitRanges and mutating webhooks", hold.ErrAltered))
	}
	h, _ := hold.Parse(pod)
	if h.Node == s.Node && s.Expires.Sub(h.Expires) < expiryTolerance && !s.renewalDue {
		return nil
	}
	patch := hold.NewStatusPatch(s.Node, s.Expires, c.options.Clock.Now())
	patched, err := c.options.Client.Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	c.mu.Lock()
	defer c.mu.Unlock()
	if apierrors.IsNotFound(err) {
		c.forgetPlaceholder(uid, pod)
		return fmt.Errorf("placeholder %s was deleted", klog.KObj(pod))
	}
	if err != nil {
		return err
	}
	c.failingClasses.Delete(s.Preemptor.Spec.PriorityClassName)
	c.setPlaceholder(uid, patched)
	return nil
}

// createPlaceholder returns the stored pod. It omits the preemptor's constraints if they are denied.
func (c *Controller) createPlaceholder(ctx context.Context, submitted, preemptor *v1.Pod) (pod *v1.Pod, err error) {
	if !c.options.IsPermitted() {
		return nil, errNotPermitted
	}
	if c.isFailing(preemptor) {
		if !c.probeLock.TryLock() {
			return nil, errProbeInFlight
		}
		defer c.probeLock.Unlock()
	}
	pods := c.options.Client.Pods(submitted.Namespace)
	constrained := hold.WithConstraints(submitted, preemptor)
	if constrained != nil {
		pod, err = pods.Create(ctx, constrained, metav1.CreateOptions{})
	}
	if isDenied(err) {
		c.reportOnce(ctx, "Trying a placeholder without the preemptor's host ports and anti-affinity", err)
	}
	if constrained == nil || isDenied(err) {
		pod, err = pods.Create(ctx, submitted, metav1.CreateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		return pods.Get(ctx, submitted.Name, metav1.GetOptions{})
	}
	if err == nil {
		metrics.Holds.Inc(metrics.HoldPlaced)
	}
	return pod, err
}

// deletePlaceholder counts the deletion under event, unless that is "".
func (c *Controller) deletePlaceholder(ctx context.Context, preemptor types.UID, pod *v1.Pod, event string) error {
	// Without a finalizer, a terminating placeholder is one whose deletion was interrupted.
	if pod.DeletionTimestamp != nil && len(pod.Finalizers) > 0 && pod.Status.NominatedNodeName == "" {
		return nil
	}
	err := hold.Delete(ctx, c.options.Client, pod)
	isGone := apierrors.IsNotFound(err) || apierrors.IsConflict(err)
	switch {
	case isGone && upstream.GetCachedPod(c.pods, pod) != nil:
		// Another replica was first, or a webhook gave that answer. If no event follows, resync tries again.
		return nil
	case err != nil && !isGone:
		return err
	case err == nil && event != "":
		metrics.Holds.Inc(event)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forgetPlaceholder(preemptor, pod)
	return nil
}

// isDenied reports whether repeating a request would not help. Admission denies with any of these codes.
func isDenied(err error) bool {
	return errors.Is(err, errNotPermitted) || errors.Is(err, hold.ErrAltered) ||
		apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsNotFound(err)
}

func (c *Controller) markDenied(preemptor types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[preemptor]; e != nil {
		e.denied = true
	}
}
