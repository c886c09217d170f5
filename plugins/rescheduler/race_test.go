//go:build race

package rescheduler

// The race detector makes each preemption ten times as slow.
const preemptionCount = 500
