package main

import (
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
)

// simulatedClock starts at epoch, and advances only through setTime. Its timers
// use real time: they serve the plugin's retries, and the benchmark makes every attempt itself.
type simulatedClock struct {
	clock.RealClock
	sinceEpoch atomic.Int64
}

func (c *simulatedClock) Now() time.Time { return epoch.Add(time.Duration(c.sinceEpoch.Load())) }

func (c *simulatedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

func (c *simulatedClock) setTime(t time.Time) { c.sinceEpoch.Store(int64(t.Sub(epoch))) }
