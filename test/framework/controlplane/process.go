package controlplane

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"time"
)

// killTimeout is how long a process has to exit after a signal before it is killed.
const killTimeout = 30 * time.Second

// process is one run of a scheduler, a hollow kubelet or an external API server.
type process struct {
	cmd      *exec.Cmd
	port     int
	signaled atomic.Bool
	exited   chan struct{}
	err      error // Set before exited is closed.
}

func startProcess(binary string, flags []string, port int, logPath string) (*process, error) {
	cmd := exec.Command(binary, append([]string{fmt.Sprintf("--secure-port=%d", port)}, flags...)...)
	cmd.Env = buildSchedulerEnvironment()
	p, err := startCommand(cmd, logPath)
	if err != nil {
		return nil, err
	}
	p.port = port
	return p, nil
}

// startCommand starts cmd with its output appended to logPath.
func startCommand(cmd *exec.Cmd, logPath string) (*process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = newParentDeathAttributes()

	p := &process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// To the kernel the parent is this thread, so it must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
		}
	}()
	return p, <-started
}

func (p *process) isRunning() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) terminate(signal os.Signal) {
	if !p.isRunning() {
		return
	}
	p.signaled.Store(true)
	// Signaling fails only if the process has just exited.
	_ = p.cmd.Process.Signal(signal)
	timer := time.AfterFunc(killTimeout, func() { _ = p.cmd.Process.Kill() })
	defer timer.Stop()
	<-p.exited
}
