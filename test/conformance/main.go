// Command conformance runs Kubernetes' own preemption integration tests, from
// the module cache, with Rescheduler in place of DefaultPreemption.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

const suite = kubernetes + "/test/integration/scheduler/preemption/..."

type options struct {
	run, log             string
	useDefaultPreemption bool
	// testFlags go to the test binaries.
	testFlags []string
}

func main() {
	// Imported Kubernetes packages add their own flags to flag.CommandLine.
	flags := flag.NewFlagSet("conformance", flag.ExitOnError)
	var o options
	flags.StringVar(&o.run, "run", "", "run only the tests that match, as in go test")
	flags.StringVar(&o.log, "log", "bin/conformance.log", "where to write the tests' output")
	flags.BoolVar(&o.useDefaultPreemption, "stock", false, "leave DefaultPreemption in place, to tell a flaky test from a difference")
	_ = flags.Parse(os.Args[1:]) // With ExitOnError, Parse returns no error.
	o.testFlags = flags.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := runConformance(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func runConformance(ctx context.Context, o options) error {
	expected, err := loadExpectations()
	if err != nil {
		return err
	}
	if o.useDefaultPreemption {
		expected.Differences = nil
	}
	rs, err := runSuite(ctx, o, expected.buildSkipPattern())
	if err != nil {
		return err
	}
	if err := writeSummary(os.Stdout, rs); err != nil {
		return err
	}
	problems := expected.checkOutcomes(rs)
	if o.run == "" && !o.useDefaultPreemption {
		problems = append(problems, expected.checkCoverage(rs)...)
	}
	if len(problems) > 0 {
		return fmt.Errorf("%d unexpected results; the tests' output is in %s\n%s", len(problems), o.log, strings.Join(problems, "\n"))
	}
	fmt.Println("No unexpected result. Any failure above is a difference that docs/conformance.md explains.")
	return nil
}

func runSuite(ctx context.Context, o options, skip string) (*results, error) {
	dir, err := os.MkdirTemp("", "conformance-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	source, modfile, err := copyKubernetes(ctx, dir)
	if err != nil {
		return nil, err
	}
	if !o.useDefaultPreemption {
		if err := patchRegistry(source); err != nil {
			return nil, err
		}
	}
	etcd, err := startEtcd(ctx, filepath.Join(dir, "etcd"))
	if err != nil {
		return nil, fmt.Errorf("starting etcd: %w", err)
	}
	defer etcd.Close()
	if err := os.MkdirAll(filepath.Dir(o.log), 0o750); err != nil {
		return nil, err
	}
	log, err := os.Create(o.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	// -mod=mod lets the copy of go.mod gain what only upstream's tests need.
	cmd := exec.CommandContext(ctx, "go", "test", "-json", "-count=1", "-vet=off", "-timeout=45m", "-ldflags=-s -w",
		"-mod=mod", "-modfile="+modfile, "-run="+o.run, "-skip="+skip, suite, "-args")
	cmd.Args = append(cmd.Args, o.testFlags...)
	cmd.Env = append(os.Environ(), "KUBE_INTEGRATION_ETCD_URL=http://"+etcd.Clients[0].Addr().String())
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	rs, err := readResults(events, log, os.Stdout)
	// Failed tests end go test with status 1, and are for the caller to check.
	if waitErr := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		err = errors.Join(err, waitErr)
	}
	return rs, err
}
