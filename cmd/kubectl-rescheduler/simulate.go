package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/utils/clock"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/simulate"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshotio"
)

func newSimulateCommand(c *cli) *cobra.Command {
	var options simulate.Options
	var files []string
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "simulate -f FILE",
		Short: "Show where the pods of a manifest would be placed, and which pods would be evicted",
		Example: `  kubectl rescheduler simulate -f deployment.yaml --compare
  helm template shop ./chart | kubectl rescheduler simulate -f - --exit-code`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if slices.Contains(files, snapshotio.Stdin) && slices.Contains(c.snapshots, snapshotio.Stdin) {
				return errors.New("--filename and --snapshot cannot both be standard input")
			}
			cluster, config, err := c.loadClusterAndConfig(cmd.Context())
			if err != nil {
				return err
			}
			options.Config = config
			manifest, err := c.readFiles(cmd.Context(), files)
			if err != nil {
				return err
			}
			progress := newProgress(c.ErrOut, printers.IsTerminal(c.ErrOut), clock.RealClock{})
			options.Progress = progress.update
			result, err := simulate.Apply(cmd.Context(), cluster, manifest.Entries, options)
			progress.clear()
			if errors.Is(err, simulate.ErrNoWorkload) {
				return fmt.Errorf("%s: %w", strings.Join(files, ", "), err)
			} else if err != nil {
				return err
			}
			if err := c.printReport(result); err != nil || !exitCode || !result.HasDisruption() {
				return err
			}
			return errFindings
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "The manifest: a file, a directory or - (standard input). May be repeated.")
	cmd.Flags().BoolVar(&options.Compare, "compare", false, "Also show the result with DefaultPreemption.")
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "Exit with status 2 if anything would be evicted or left pending.")
	utilruntime.Must(cmd.MarkFlagRequired("filename"))
	c.addSnapshotFlag(cmd)
	c.addSchedulerFlags(cmd)
	c.addOutputFlag(cmd)
	return cmd
}
