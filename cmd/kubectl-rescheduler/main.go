// Command kubectl-rescheduler predicts and explains the scheduler's preemptions.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // as in kubectl
	"k8s.io/component-base/version"
	"k8s.io/klog/v2"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
)

// errFindings selects exitFindings, for a report with findings under --exit-code.
var errFindings = errors.New("found")

const (
	exitError    = 1
	exitFindings = 2
)

func main() {
	// The scheduler's packages log verbosely. The report has everything that the user needs.
	klog.SetLoggerWithOptions(logr.Discard(), klog.ContextualLogger(true))
	tuneGarbageCollector()
	os.Exit(run(context.Background(), os.Args[1:], genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}

func run(ctx context.Context, args []string, streams genericiooptions.IOStreams) (status int) {
	root := newRootCommand(streams)
	root.SetArgs(args)
	switch err := root.ExecuteContext(ctx); {
	case errors.Is(err, errFindings):
		return exitFindings
	case err != nil:
		fmt.Fprintln(streams.ErrOut, "error:", report.Escape(err.Error()))
		return exitError
	}
	return 0
}

func newRootCommand(streams genericiooptions.IOStreams) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-rescheduler",
		Short: "Predict which pods the scheduler would evict, and why",
		Long: `Predict which pods the scheduler would evict, and why.

The scheduler's own filters and Rescheduler's planner run here, on the live
cluster or a saved one. Extenders are never called. Only release-holds writes.`,
		Annotations:        map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl rescheduler"},
		Version:            version.Get().GitVersion,
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	c := &cli{IOStreams: streams, kubeconfig: genericclioptions.NewConfigFlags(true)}
	c.kubeconfig.AddFlags(root.PersistentFlags())
	root.PersistentFlags().FuncP("v", "v", "Log at this `level`, as kubectl and the scheduler do.", func(level string) error {
		klog.ClearLogger()
		return new(klog.Level).Set(level)
	})
	root.AddCommand(newExplainCommand(c), newSimulateCommand(c), newSnapshotCommand(c), newCheckCommand(c), newReleaseHoldsCommand(c))
	c.completeGlobalFlags(root)
	return root
}
