// Command kube-scheduler is upstream's scheduler with the Rescheduler plugin
// in the place of DefaultPreemption.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // client metrics
	_ "k8s.io/component-base/metrics/prometheus/version"  // the build's version as a metric
	"k8s.io/kubernetes/cmd/kube-scheduler/app"

	"kube-rescheduler.dev/rescheduler/config"
	"kube-rescheduler.dev/rescheduler/plugins/nominatedfirst"
	"kube-rescheduler.dev/rescheduler/plugins/rescheduler"
)

func main() {
	config.Register()
	command := app.NewSchedulerCommand(
		app.WithPlugin(rescheduler.Name, rescheduler.NewFactory()),
		app.WithPlugin(nominatedfirst.Name, nominatedfirst.New),
	)
	emulateServerVersion(command)
	warnOfIgnoredFlags(command)
	os.Exit(cli.Run(command))
}
