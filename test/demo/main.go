// Command demo runs the stock scheduler and Rescheduler on identical embedded
// clusters, and shows side by side what each did.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sync/errgroup"

	"kube-rescheduler.dev/rescheduler/test/framework/controlplane"
)

// exitInterrupted is what shells report for a command ended by Ctrl-C.
const exitInterrupted = 130

func main() {
	// A closed pipe, as with head, must not skip the cleanup.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Stdout)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case interrupted:
		fmt.Fprintln(os.Stderr, "\nInterrupted. Everything is stopped and removed.")
		os.Exit(exitInterrupted)
	case err != nil:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) error {
	fmt.Fprintln(out, "Each scenario runs on two new clusters, with a real etcd and kube-apiserver")
	fmt.Fprintln(out, "on loopback and simulated nodes. Each takes a few seconds.")
	for i, s := range scenarios {
		fmt.Fprintf(out, "\n[%d/%d] %s\n", i+1, len(scenarios), s.title)
		printParagraph(out, s.description)

		var baseline, candidate []outcome
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() (err error) {
			baseline, err = s.run(ctx, controlplane.Stock)
			return err
		})
		group.Go(func() (err error) {
			candidate, err = s.run(ctx, controlplane.Rescheduler)
			return err
		})
		if err := group.Wait(); err != nil {
			return fmt.Errorf("%s: %w", s.title, err)
		}
		printComparison(out, &s, baseline, candidate)
	}
	return nil
}
