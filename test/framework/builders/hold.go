package builders

import (
	"crypto/sha256"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// HoldTaint returns a hold as release 0.1.0 stored it.
func HoldTaint(schedulerName string, preemptor types.UID, expires time.Time) v1.Taint {
	sum := sha256.Sum256([]byte(schedulerName))
	return v1.Taint{
		Key:   fmt.Sprintf("status-taint.cluster-autoscaler.kubernetes.io/rescheduler.%x.%s", sum[:4], preemptor),
		Value: fmt.Sprint(expires.Unix()), Effect: v1.TaintEffectNoSchedule,
	}
}
