package executor

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/apis/scheduling"
)

func TestRateLimiter(t *testing.T) {
	// Times are in seconds from the start.
	type call struct {
		at        int
		preemptor types.UID
		priority  int32
		victims   int
		refund    int
		// retry is 0 where the plan is admitted.
		retry int
	}
	for name, calls := range map[string][]call{
		"no minute has more than the limit": {
			{at: 0, preemptor: "a", victims: 3},
			{at: 50, preemptor: "b", victims: 1},
			{at: 59, preemptor: "c", victims: 1, retry: 60},
			{at: 60, preemptor: "c", victims: 3},
			{at: 61, preemptor: "d", victims: 1, retry: 110},
		},
		"a plan without victims is free": {
			{at: 0, preemptor: "a", victims: 4},
			{at: 1, preemptor: "b"},
		},
		"small plans do not starve a large one": {
			{at: 0, preemptor: "a", victims: 1},
			{at: 1, preemptor: "large", victims: 4, retry: 60},
			{at: 2, preemptor: "small", victims: 1, retry: 61},
			{at: 60, preemptor: "large", victims: 4},
		},
		"a higher priority goes first": {
			{at: 0, preemptor: "a", victims: 1},
			{at: 1, preemptor: "large", victims: 4, retry: 60},
			{at: 2, preemptor: "high", priority: 1, victims: 1},
		},
		"a system-critical preemptor does not wait, but counts": {
			{at: 0, preemptor: "a", victims: 4},
			{at: 10, preemptor: "critical", priority: scheduling.SystemCriticalPriority, victims: 4},
			{at: 60, preemptor: "b", victims: 1, retry: 70},
		},
		"a waiter that does not return expires": {
			{at: 0, preemptor: "a", victims: 1},
			{at: 1, preemptor: "gone", victims: 4, retry: 60},
			{at: 70, preemptor: "b", victims: 1},
		},
		"a plan above the limit is admitted whole and uses up several minutes": {
			{at: 0, preemptor: "huge", victims: 12},
			{at: 61, preemptor: "b", victims: 1, retry: 180},
		},
		"what was not evicted is given back": {
			{at: 0, preemptor: "a", victims: 4, refund: 3},
			{at: 1, preemptor: "b", victims: 3},
			{at: 2, preemptor: "c", victims: 1, retry: 60},
		},
		"a refund shortens a plan above the limit": {
			{at: 0, preemptor: "huge", victims: 12, refund: 11},
			{at: 1, preemptor: "b", victims: 3},
			{at: 100, preemptor: "c", victims: 2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var limiter RateLimiter
			limiter.SetLimit(9)
			limiter.SetLimit(4)
			limiter.SetLimit(5)
			for _, c := range calls {
				actual, expected := limiter.Admit(c.preemptor, c.priority, c.victims, time.Unix(int64(c.at), 0)), time.Time{}
				if c.retry != 0 {
					expected = time.Unix(int64(c.retry), 0)
				}
				if !actual.Equal(expected) {
					t.Fatalf("%+v: told to retry at %d", c, actual.Unix())
				}
				if c.refund > 0 {
					limiter.Refund(c.preemptor, c.refund)
				}
			}
		})
	}
}
