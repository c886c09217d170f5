// Command hollowkubelet runs upstream's kubelet with a fake container runtime,
// for one existing node of a test cluster. Start it with Cluster.StartHollowKubelet.
//
// It replaces upstream's cmd/kubemark, which listens on all interfaces and
// connects to the host's containerd. It opens no TCP port, connects only to the
// API server, keeps its files under $TMPDIR and does not need root.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/kubelet/cm"
	"k8s.io/kubernetes/pkg/kubemark"
)

func main() {
	kubeconfigPath := flag.String("kubeconfig", "", "path of the kubeconfig (required)")
	nodeName := flag.String("node", "", "name of the node, whose status sets the capacity and the pressure conditions (required)")
	klog.InitFlags(nil)
	flag.Parse()
	klog.Exit(runKubelet(context.Background(), *kubeconfigPath, *nodeName))
}

// runKubelet returns only if the kubelet cannot start.
func runKubelet(ctx context.Context, kubeconfigPath, nodeName string) error {
	client, err := newClient(kubeconfigPath)
	if err != nil {
		return fmt.Errorf("loading -kubeconfig %q: %w", kubeconfigPath, err)
	}
	node, err := client.CoreV1().Nodes().Get(ctx, nodeName, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading -node %q: %w", nodeName, err)
	}
	rootDirectory, err := os.MkdirTemp("", "")
	if err != nil {
		return err
	}
	flags, config, err := newConfiguration(node, rootDirectory)
	if err != nil {
		return err
	}
	hollow := kubemark.NewHollowKubelet(flags, config, client, client,
		newCadvisor(node), newImageService(), newRuntimeService(), cm.NewStubContainerManager())
	// The fake probe manager reports even an exited container as ready. nil selects the real one.
	hollow.KubeletDeps.ProbeManager = nil
	// Volume plugins run the host's mount tools.
	hollow.KubeletDeps.VolumePlugins = nil
	hollow.Run(ctx)
	return nil
}

// newClient reads only kubeconfigPath. It never falls back to an ambient kubeconfig or to in-cluster credentials.
func newClient(kubeconfigPath string) (*kubernetes.Clientset, error) {
	kubeconfig, err := clientcmd.LoadFromFile(kubeconfigPath)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*kubeconfig, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return kubernetes.NewForConfig(config)
}
