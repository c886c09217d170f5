//go:build !race

package rescheduler

const preemptionCount = 10000
