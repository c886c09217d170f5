package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/pager"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold"
)

func newReleaseHoldsCommand(c *cli) *cobra.Command {
	result := &report.ReleaseReport{Holds: []report.ReleasedHold{}}
	cmd := &cobra.Command{
		Use:   "release-holds",
		Short: "Remove Rescheduler's holds, after a rollback or an upgrade",
		Long: `Remove Rescheduler's holds: its placeholder pods, and the node taints of release 0.1.0.

A running Rescheduler removes its own placeholders, and recreates those that it still
needs. No other pod or taint is touched. This is the only command that writes.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := c.newClient()
			if err != nil {
				return err
			}
			err = errors.Join(deletePlaceholders(cmd.Context(), client.CoreV1(), result), removeTaints(cmd.Context(), client.CoreV1().Nodes(), result))
			if err != nil && len(result.Holds) == 0 {
				return err
			}
			return errors.Join(err, c.printReport(result))
		},
	}
	cmd.Flags().BoolVar(&result.DryRun, "dry-run", false, "Only list the holds.")
	c.addOutputFlag(cmd)
	return cmd
}

// deletePlaceholders continues after an error on one pod, so that a rollback removes as many holds as possible.
func deletePlaceholders(ctx context.Context, client corev1client.PodsGetter, result *report.ReleaseReport) error {
	pods, err := client.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: hold.Key})
	if err != nil {
		return fmt.Errorf("listing placeholder pods: %w", err)
	}
	var failures []error
	for i := range pods.Items {
		pod := &pods.Items[i]
		h, ok := hold.Parse(pod)
		if !ok {
			continue
		}
		var err error
		if !result.DryRun {
			err = hold.Delete(ctx, client, pod)
		}
		if name := report.NewPod(pod).String(); err == nil {
			result.Holds = append(result.Holds, report.ReleasedHold{Node: h.Node, Placeholder: name})
		} else if !apierrors.IsNotFound(err) {
			failures = append(failures, fmt.Errorf("pod %s: %w", name, err))
		}
	}
	return utilerrors.NewAggregate(failures)
}

// removeTaints likewise continues after an error on one node.
func removeTaints(ctx context.Context, nodes corev1client.NodeInterface, result *report.ReleaseReport) error {
	var failures []error
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return nodes.List(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) (err error) {
		node := obj.(*v1.Node)
		holds := hold.ListTaints(node)
		if len(holds) > 0 && !result.DryRun {
			holds, err = hold.RemoveTaints(ctx, nodes, node.Name, func(hold.Hold) bool { return true })
		}
		if err != nil && !apierrors.IsNotFound(err) {
			failures = append(failures, fmt.Errorf("node %s: %w", node.Name, err))
		}
		for _, h := range holds {
			result.Holds = append(result.Holds, report.ReleasedHold{Node: node.Name, Taint: h.TaintKey})
		}
		return nil
	})
	return utilerrors.NewAggregate(append(failures, err))
}
