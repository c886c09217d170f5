package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/report"
)

// format is the value of --output. Empty means the command's default.
type format string

const (
	formatJSON = "json"
	formatYAML = "yaml"
)

var formats = []string{formatJSON, formatYAML}

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if !slices.Contains(formats, value) {
		return errors.New("must be json or yaml")
	}
	*f = format(value)
	return nil
}

func (c *cli) addOutputFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(&c.output, "output", "o", "Output format: json or yaml.")
	utilruntime.Must(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
}

func (c *cli) printReport(result report.Report) error {
	if c.output == "" {
		return report.Print(c.Out, result, printers.AllowsColorOutput(c.Out))
	}
	text, err := report.JSON(result)
	if err == nil && c.output == formatYAML {
		text, err = yaml.JSONToYAML(text)
	}
	if err == nil {
		_, err = c.Out.Write(text)
	}
	return err
}
