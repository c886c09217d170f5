package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	logsapi "k8s.io/component-base/logs/api/v1"
	logsjson "k8s.io/component-base/logs/json"
	"k8s.io/component-base/version/verflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/yaml"

	"kube-rescheduler.dev/rescheduler/internal/kubeversion"
)

const (
	emulatedVersionFlag = "emulated-version"
	requestTimeout      = 10 * time.Second
	retryInterval       = 2 * time.Second
)

// emulateServerVersion makes the API server's version the default of --emulated-version.
// Upstream's hook fixes the feature gates, so the version must be known before it runs.
func emulateServerVersion(command *cobra.Command) {
	applyFlags := command.PersistentPreRunE
	command.Flags().Lookup(emulatedVersionFlag).Usage += "\nIf the flag is not set, Rescheduler emulates the API server's version."
	command.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		verflag.PrintAndExitIfRequested()
		flags := cmd.Flags()
		if flags.Changed(emulatedVersionFlag) || getFlagValue(flags, "write-config-to") != "" {
			return applyFlags(cmd, args)
		}
		client, err := newClient(flags)
		if err != nil {
			return err
		}
		ctx, logger := cmd.Context(), newStartupLogger(flags)

		server, err := retryRequest(ctx, logger, func(ctx context.Context) (kubeversion.Server, error) {
			return kubeversion.ReadServer(ctx, client.DiscoveryClient)
		})
		if err != nil {
			return err
		}
		emulated := kubeversion.ChooseEmulated(server.Minor)
		if err := kubeversion.CheckSkew(emulated, server.Minor); err != nil {
			return err
		}
		if err := flags.Set(emulatedVersionFlag, emulated.String()); err != nil {
			return err
		}
		if err := applyFlags(cmd, args); err != nil {
			return fmt.Errorf("emulating Kubernetes %s for API server %s: %w", emulated, server.Description, err)
		}

		checker := kubeversion.APIChecker{Discovery: client.DiscoveryClient, Reviews: client.AuthorizationV1().SubjectAccessReviews()}
		conflicts, err := retryRequest(ctx, logger, checker.ListConflicts)
		for _, conflict := range conflicts {
			err = errors.Join(err, fmt.Errorf("API server %s: %s. %s", server.Description, conflict.Problem, conflict.Remedy))
		}
		return err
	}
}

// retryRequest repeats request until it succeeds. No signal handler is
// installed yet and there is nothing to release, so SIGTERM ends the process.
func retryRequest[T any](ctx context.Context, logger klog.Logger, request func(context.Context) (T, error)) (result T, err error) {
	err = wait.PollUntilContextCancel(ctx, retryInterval, true, func(ctx context.Context) (bool, error) {
		var err error
		result, err = request(ctx)
		if err != nil {
			logger.Error(err, "Could not read the API server's version or resources; retrying")
		}
		return err == nil, nil
	})
	return result, err
}

// newClient connects to the API server that the scheduler will use.
func newClient(flags *pflag.FlagSet) (*kubernetes.Clientset, error) {
	kubeconfig, err := findKubeconfig(flags)
	if err != nil {
		return nil, err
	}
	// With neither a path nor a server, this is the in-cluster configuration.
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig},
		&clientcmd.ConfigOverrides{ClusterInfo: clientcmdapi.Cluster{Server: getFlagValue(flags, "master")}}).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.Timeout = requestTimeout
	return kubernetes.NewForConfig(rest.AddUserAgent(config, "scheduler"))
}

// findKubeconfig ignores --kubeconfig if --config is set, as upstream does. It does
// not use upstream's loader, whose defaulting reads the feature gates.
func findKubeconfig(flags *pflag.FlagSet) (string, error) {
	path := getFlagValue(flags, "config")
	if path == "" {
		return getFlagValue(flags, "kubeconfig"), nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var config struct{ ClientConnection struct{ Kubeconfig string } }
	if err := yaml.Unmarshal(text, &config); err != nil {
		return "", fmt.Errorf("reading clientConnection.kubeconfig from %s: %w", path, err)
	}
	return config.ClientConnection.Kubeconfig, nil
}

// newStartupLogger honors --logging-format, which upstream applies only after the feature gates.
func newStartupLogger(flags *pflag.FlagSet) klog.Logger {
	if getFlagValue(flags, "logging-format") != logsapi.JSONLogFormat {
		return klog.Background()
	}
	logger, _ := logsjson.Factory{}.Create(*logsapi.NewLoggingConfiguration(), logsapi.LoggingOptions{ErrorStream: os.Stderr, InfoStream: os.Stdout})
	return logger
}

func getFlagValue(flags *pflag.FlagSet, name string) string {
	return flags.Lookup(name).Value.String()
}
