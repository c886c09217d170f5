package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"k8s.io/client-go/rest"
)

// Scheduler is a scheduler running as a child process. It may be ended and
// started again, from any goroutine.
type Scheduler struct {
	binary  string
	flags   []string
	logPath string
	client  *http.Client
	current atomic.Pointer[process]
}

// StartScheduler returns once the scheduler's caches are full. If it exits
// instead, the error ends with its log. It is killed when the cluster stops.
func (c *Cluster) StartScheduler(ctx context.Context, options SchedulerOptions) (*Scheduler, error) {
	if options.Binary == nil {
		options.Binary = Rescheduler
	}
	dir, err := os.MkdirTemp(c.dir, "scheduler-")
	if err != nil {
		return nil, err
	}
	s := &Scheduler{logPath: filepath.Join(dir, "log")}
	s.binary, err = options.Binary()
	if err != nil {
		return nil, err
	}
	s.flags, err = c.buildSchedulerFlags(options, dir)
	if err != nil {
		return nil, err
	}
	s.client, err = rest.HTTPClientFor(c.newConfig(""))
	if err != nil {
		return nil, err
	}
	c.onStop(s.Kill)
	if err := s.Restart(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Restart kills the scheduler if it runs, starts it anew, and waits until it is ready.
func (s *Scheduler) Restart(ctx context.Context) error {
	// Another process can take a free port before the scheduler listens on it.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		s.Kill()
		logged := len(s.Log())
		err := s.start(ctx)
		if err == nil {
			return nil
		}
		if attempt == attempts || !strings.Contains(s.Log()[logged:], syscall.EADDRINUSE.Error()) {
			s.Kill()
			return fmt.Errorf("starting %s: %w\n%s", s.binary, err, s.LogTail(20))
		}
	}
}

func (s *Scheduler) start(ctx context.Context) error {
	port, err := findFreePort()
	if err != nil {
		return err
	}
	p, err := startProcess(s.binary, s.flags, port, s.logPath)
	if err != nil {
		return err
	}
	s.current.Store(p)
	return Wait(ctx, "readiness", func(ctx context.Context) error {
		if !p.isRunning() {
			return newFinalError(errors.Join(errors.New("it exited"), p.err))
		}
		_, err := s.Get(ctx, "/readyz")
		return err
	})
}

func findFreePort() (int, error) {
	listener, err := net.Listen("tcp", anyLoopbackPort)
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// Kill sends SIGKILL and waits for the process to end.
func (s *Scheduler) Kill() { s.current.Load().terminate(syscall.SIGKILL) }

// Stop sends SIGTERM and waits for the process to end.
func (s *Scheduler) Stop() { s.current.Load().terminate(syscall.SIGTERM) }

// Running reports whether the process is alive.
func (s *Scheduler) Running() bool { return s.current.Load().isRunning() }

// Crashed reports whether the process ended without a signal from Kill or Stop.
func (s *Scheduler) Crashed() bool {
	p := s.current.Load()
	return !p.isRunning() && !p.signaled.Load()
}

// Log returns the output of all of the scheduler's runs.
func (s *Scheduler) Log() string {
	log, _ := os.ReadFile(s.logPath) // There is none before the first run.
	return string(log)
}

// LogTail returns the last lines of the Log.
func (s *Scheduler) LogTail(n int) string { return getLastLines(s.Log(), n) }

func getLastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// Get reads one of the scheduler's endpoints, such as /configz or /debug/pprof/heap.
func (s *Scheduler) Get(ctx context.Context, path string) ([]byte, error) {
	url := fmt.Sprintf("https://127.0.0.1:%d%s", s.current.Load().port, path)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s: %s", path, response.Status, body)
	}
	return body, err
}
