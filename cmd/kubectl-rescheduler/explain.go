package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/explain"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

func newExplainCommand(c *cli) *cobra.Command {
	var options explain.Options
	var alternatives uint8
	cmd := &cobra.Command{
		Use:   "explain [NAMESPACE/]POD",
		Short: "Show whether a pending pod fits, which pods it would evict, or why it cannot preempt",
		Example: `  kubectl rescheduler explain checkout -n shop
  kubectl rescheduler explain shop/checkout --snapshot cluster.yaml --compare`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.completePendingPods,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Alternatives = int(alternatives)
			cluster, config, err := c.loadClusterAndConfig(cmd.Context())
			if err != nil {
				return err
			}
			options.Config = config
			pod, err := c.findPod(cluster, args[0])
			if err != nil {
				return err
			}
			result, err := explain.Pod(cmd.Context(), cluster, pod, options)
			if err != nil {
				return err
			}
			return c.printReport(result)
		},
	}
	cmd.Flags().Uint8Var(&alternatives, "runners-up", 3, "How many of the next best plans to show.")
	cmd.Flags().BoolVar(&options.Compare, "compare", false, "Also show which pods DefaultPreemption would evict.")
	c.addSnapshotFlag(cmd)
	c.addSchedulerFlags(cmd)
	c.addOutputFlag(cmd)
	return cmd
}

// findPod also accepts pod/NAME, as kubectl get -o name prints it.
func (c *cli) findPod(cluster *snapshot.Cluster, arg string) (*v1.Pod, error) {
	namespace, err := c.resolveNamespace()
	if err != nil {
		return nil, err
	}
	name := arg
	if prefix, rest, ok := strings.Cut(arg, "/"); ok {
		name = rest
		if prefix != "pod" && prefix != "pods" {
			namespace = prefix
		}
	}
	if pod := cluster.Get[*v1.Pod](namespace, name); pod != nil {
		return pod, nil
	}
	var otherNamespaces []string
	for _, pod := range cluster.All[*v1.Pod]() {
		if pod.Name == name {
			otherNamespaces = append(otherNamespaces, pod.Namespace)
		}
	}
	if len(otherNamespaces) > 0 {
		return nil, fmt.Errorf("pod %q was not found in namespace %q, but there is one in %s", name, namespace, snapshot.FormatNames(otherNamespaces))
	}
	return nil, fmt.Errorf("pod %q was not found in namespace %q, or has finished; simulate tries a pod that does not exist yet", name, namespace)
}
