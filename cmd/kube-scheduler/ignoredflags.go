package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// warnOfIgnoredFlags logs the flags that upstream silently ignores because of --config. Adding a
// configuration for Rescheduler would otherwise undo settings such as --profiling=false unnoticed.
func warnOfIgnoredFlags(command *cobra.Command) {
	command.PreRun = func(cmd *cobra.Command, _ []string) {
		if getFlagValue(cmd.Flags(), "config") == "" {
			return
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.Changed && strings.Contains(flag.Usage, "ignored if a config file is specified") {
				// The logging flags are not applied yet.
				newStartupLogger(cmd.Flags()).Info("A flag is ignored because of --config; set its field in that file", "flag", "--"+flag.Name+"="+flag.Value.String())
			}
		})
	}
}
