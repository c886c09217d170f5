package main

import (
	"fmt"
	"io"
	"time"

	"k8s.io/utils/clock"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
)

const (
	// progressDelay keeps short runs from showing any progress.
	progressDelay    = 2 * time.Second
	terminalInterval = 200 * time.Millisecond
	logInterval      = 5 * time.Second

	eraseLine = "\r\x1b[K"
)

// progress rewrites one line on a terminal, and adds lines to a log.
type progress struct {
	out        io.Writer
	terminal   bool
	clock      clock.PassiveClock
	nextUpdate time.Time
	shown      bool
}

func newProgress(out io.Writer, terminal bool, clock clock.PassiveClock) *progress {
	return &progress{out: out, terminal: terminal, clock: clock, nextUpdate: clock.Now().Add(progressDelay)}
}

func (p *progress) update(defaultPreemption bool, summary report.Summary) {
	now := p.clock.Now()
	if now.Before(p.nextUpdate) {
		return
	}
	label := "Simulating"
	if defaultPreemption {
		label = "Simulating DefaultPreemption"
	}
	line := fmt.Sprintf("%s: %d of %d placed, %d evicted, %d placed again", label, summary.Placed, summary.Created, summary.Evicted, summary.VictimsPlaced)
	if p.terminal {
		fmt.Fprint(p.out, eraseLine, line)
		p.nextUpdate, p.shown = now.Add(terminalInterval), true
	} else {
		fmt.Fprintln(p.out, line)
		p.nextUpdate = now.Add(logInterval)
	}
}

func (p *progress) clear() {
	if p.shown {
		fmt.Fprint(p.out, eraseLine)
	}
}
