package holdcontroller

import (
	"context"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/metrics"
)

// skipHold records that preemptor has no hold, so that the next plans of its class do not wait for theirs.
func (c *Controller) skipHold(ctx context.Context, preemptor *v1.Pod, err error) {
	c.failingClasses.Store(preemptor.Spec.PriorityClassName, true)
	metrics.Holds.Inc(metrics.HoldSkipped)
	c.reportOnce(ctx, "Not holding capacity against another scheduler; only maxWastedRounds limits evictions", err)
}

// reportOnce logs a repeated message with the same kind of error only at verbosity 4.
func (c *Controller) reportOnce(ctx context.Context, message string, err error) {
	logger := klog.FromContext(ctx).WithValues("holdNamespace", c.options.Namespace)
	cause := fmt.Sprint(message, apierrors.ReasonForError(err), errors.Is(err, hold.ErrAltered))
	if _, repeated := c.reportedCauses.LoadOrStore(cause, true); repeated {
		logger.V(4).Info(message, "err", err)
	} else {
		logger.Error(err, message)
	}
}
