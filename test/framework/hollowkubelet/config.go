package main

import (
	"os"
	"path/filepath"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/cmd/kubelet/app/options"
	"k8s.io/kubernetes/pkg/kubelet"
	kubeletconfig "k8s.io/kubernetes/pkg/kubelet/apis/config"
	evictionapi "k8s.io/kubernetes/pkg/kubelet/eviction/api"
	"k8s.io/kubernetes/pkg/kubemark"
)

var signalByCondition = map[v1.NodeConditionType]evictionapi.Signal{
	v1.NodeMemoryPressure: evictionapi.SignalMemoryAvailable,
	v1.NodeDiskPressure:   evictionapi.SignalNodeFsAvailable,
	v1.NodePIDPressure:    evictionapi.SignalPIDAvailable,
}

// newConfiguration returns kubemark's configuration with its access to the host disabled.
func newConfiguration(node *v1.Node, rootDirectory string) (*options.KubeletFlags, *kubeletconfig.KubeletConfiguration, error) {
	flags, config := kubemark.GetHollowKubeletConfig(&kubemark.HollowKubeletOptions{
		NodeName: node.Name, MaxPods: int(node.Status.Capacity.Pods().Value()),
	})
	// Upstream creates its directories in /tmp regardless of $TMPDIR, and never removes them.
	if err := os.RemoveAll(flags.RootDirectory); err != nil {
		return nil, nil, err
	}
	flags.RootDirectory, config.PodLogsDir, config.StaticPodPath = rootDirectory, filepath.Join(rootDirectory, "pod-logs"), ""

	config.RegisterNode = false
	config.NodeStatusUpdateFrequency.Duration = 500 * time.Millisecond
	setEvictionThresholds(config, node)

	config.EnableServer, config.ReadOnlyPort, config.Address = false, 0, "127.0.0.1"
	config.ContainerRuntimeEndpoint, config.ImageServiceEndpoint = "", ""
	config.MakeIPTablesUtilChains = false
	config.ResolverConfig = ""
	// A nonzero period makes the kubelet connect to the system D-Bus and reconfigure logind.
	config.ShutdownGracePeriod.Duration = 0
	// Otherwise the kubelet resolves the node's name through DNS.
	flags.CloudProvider = "external"
	kubelet.ContainerLogsDir = config.PodLogsDir
	// The first registry credentials file found ends the search, which would continue in $HOME and /.
	return flags, config, os.WriteFile(filepath.Join(rootDirectory, "config.json"), []byte(`{"auths":{}}`), 0o600)
}

// setEvictionThresholds makes the eviction manager report the pressure conditions that are true in node.
// A soft threshold sets its condition at once, and evicts pods only after its grace period.
func setEvictionThresholds(config *kubeletconfig.KubeletConfiguration, node *v1.Node) {
	config.EvictionHard = nil
	config.EvictionSoft, config.EvictionSoftGracePeriod = map[string]string{}, map[string]string{}
	for _, condition := range node.Status.Conditions {
		if signal, found := signalByCondition[condition.Type]; found && condition.Status == v1.ConditionTrue {
			config.EvictionSoft[string(signal)] = "1Pi" // More than is available of any resource.
			config.EvictionSoftGracePeriod[string(signal)] = "24h"
		}
	}
}
