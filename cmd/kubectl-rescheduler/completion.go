package main

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshotio"
)

// A completion that fails returns no candidates, because a shell cannot display the error.

func (c *cli) completeGlobalFlags(root *cobra.Command) {
	utilruntime.Must(root.RegisterFlagCompletionFunc("namespace", c.completeNamespaces))
	utilruntime.Must(root.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := c.kubeconfig.ToRawKubeConfigLoader().RawConfig()
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	}))
}

func (c *cli) completeNamespaces(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if len(c.snapshots) > 0 {
		for _, namespace := range listSnapshotObjects[*v1.Namespace](c, cmd) {
			names = append(names, namespace.Name)
		}
	} else if client, err := c.newClient(); err == nil {
		if list, err := client.CoreV1().Namespaces().List(cmd.Context(), metav1.ListOptions{}); err == nil {
			for _, namespace := range list.Items {
				names = append(names, namespace.Name)
			}
		}
	}
	return filterCompletions(names, prefix)
}

func (c *cli) completePendingPods(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var names []string
	switch namespace, err := c.resolveNamespace(); {
	case err != nil || len(args) > 0:
	case len(c.snapshots) > 0:
		for _, pod := range listSnapshotObjects[*v1.Pod](c, cmd) {
			if pod.Namespace == namespace && pod.Spec.NodeName == "" {
				names = append(names, pod.Name)
			}
		}
	default:
		names = c.listLivePendingPods(cmd, namespace)
	}
	return filterCompletions(names, prefix)
}

func (c *cli) listLivePendingPods(cmd *cobra.Command, namespace string) (names []string) {
	client, err := c.newClient()
	if err != nil {
		return nil
	}
	if list, err := client.CoreV1().Pods(namespace).List(cmd.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName="}); err == nil {
		for _, pod := range list.Items {
			names = append(names, pod.Name)
		}
	}
	return names
}

func listSnapshotObjects[T snapshot.Object](c *cli, cmd *cobra.Command) []T {
	if slices.Contains(c.snapshots, snapshotio.Stdin) {
		return nil
	}
	c.ErrOut = io.Discard
	cluster, err := c.loadCluster(cmd.Context())
	if err != nil {
		return nil
	}
	return cluster.All[T]()
}

// filterCompletions returns the names that begin with prefix and are valid object names.
func filterCompletions(names []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, prefix) || len(validation.IsDNS1123Subdomain(name)) > 0
	}), cobra.ShellCompDirectiveNoFileComp
}
