package main

import (
	"github.com/spf13/cobra"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshotio"
)

func newSnapshotCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Print the objects that scheduling reads, as one List",
		Long: `Print the objects that scheduling reads, as one List.

Secrets and ConfigMaps are never read. Environment variables, commands, probes
and all annotations that scheduling ignores are left out. Names, labels and
images remain. The default is YAML; JSON is several times faster to read back.`,
		Example: `  kubectl rescheduler snapshot > cluster.yaml
  kubectl rescheduler snapshot --snapshot cluster-info-dump/ -o json > cluster.json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := c.loadCluster(cmd.Context())
			if err != nil {
				return err
			}
			c.printWarnings(cluster.ListMissingDataWarnings()...)
			if c.output == formatJSON {
				return snapshotio.WriteJSON(c.Out, cluster)
			}
			return snapshotio.WriteYAML(c.Out, cluster)
		},
	}
	c.addSnapshotFlag(cmd)
	c.addOutputFlag(cmd)
	return cmd
}
