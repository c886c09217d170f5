package main

import (
	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/authentication/user"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/check"
	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
)

func newCheckCommand(c *cli) *cobra.Command {
	var options check.Options
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find problems that prevent preemption",
		Long: `Find problems that prevent preemption: version skew, permissions that the scheduler
lacks, obsolete annotations, PodDisruptionBudgets that overlap or never allow an
eviction, critical pods without a plan, and stale holds.`,
		Example:           `  kubectl rescheduler check --scheduler-user system:serviceaccount:kube-system:rescheduler`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, config, err := c.loadClusterAndConfig(cmd.Context())
			if err != nil {
				return err
			}
			options.Config = config
			if len(c.snapshots) == 0 {
				client, err := c.newClient()
				if err != nil {
					return err
				}
				options.Reviews = client.AuthorizationV1().SubjectAccessReviews()
				// The scheduler skips this check if it has the flag.
				if c.emulatedVersion == "" {
					options.APIs = &kubeversion.APIChecker{Discovery: client.Discovery(), Reviews: options.Reviews}
				}
			}
			result, err := check.Run(cmd.Context(), cluster, options)
			if err != nil {
				return err
			}
			if err := c.printReport(result); err != nil || !exitCode || result.CountFindings() == 0 {
				return err
			}
			return errFindings
		},
	}
	cmd.Flags().StringVar(&options.User, "scheduler-user", user.KubeScheduler, "The user whose permissions are checked.")
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "Exit with status 2 if there is a problem.")
	c.addSnapshotFlag(cmd)
	c.addSchedulerFlags(cmd)
	c.addOutputFlag(cmd)
	return cmd
}
