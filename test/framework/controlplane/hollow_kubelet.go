package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nodeutil "k8s.io/component-helpers/node/util"

	"kube-rescheduler.dev/rescheduler/test/framework/kubelet"
)

// HollowKubelet is upstream's kubelet with a fake container runtime, running as a child process.
type HollowKubelet struct {
	process   *process
	directory string
}

// StartHollowKubelet creates node and runs a hollow kubelet for it in place of the simulated one.
// It returns when the kubelet has reported Ready and the pressure conditions that node has.
func (c *Cluster) StartHollowKubelet(ctx context.Context, node *v1.Node) (*HollowKubelet, error) {
	binary, err := hollowKubeletBinary()
	if err != nil {
		return nil, err
	}
	kubeconfig, err := c.WriteKubeconfig(c.AdminConfig())
	if err != nil {
		return nil, err
	}
	node = node.DeepCopy()
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, kubelet.IgnoreNodeAnnotation, "true")
	node.Status.Addresses = []v1.NodeAddress{{Type: v1.NodeInternalIP, Address: "127.0.0.1"}}
	if _, err := c.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return nil, err
	}

	// The directory is not in c.dir, because the paths of Unix sockets in it are limited to 108 bytes.
	k := &HollowKubelet{}
	k.directory, err = os.MkdirTemp("", "kubelet-")
	if err != nil {
		return nil, err
	}
	c.onStop(k.Stop)
	cmd := exec.Command(binary, "-kubeconfig="+kubeconfig, "-node="+node.Name, "-v=2", "-vmodule=kubelet=4")
	// Without PATH, the kubelet finds none of the host's programs.
	cmd.Dir, cmd.Env = k.directory, []string{"HOME=" + k.directory, "TMPDIR=" + k.directory}
	k.process, err = startCommand(cmd, filepath.Join(k.directory, "log"))
	if err != nil {
		return nil, err
	}
	err = Wait(ctx, "the hollow kubelet of node "+node.Name, func(ctx context.Context) error {
		if !k.process.isRunning() {
			return newFinalError(errors.Join(errors.New("the process exited"), k.process.err))
		}
		// Before its first housekeeping, the kubelet defers a rejection to its next status sync, 10 seconds later.
		if !strings.Contains(k.Log(), "SyncLoop (housekeeping) end") {
			return errors.New("its log shows no completed housekeeping")
		}
		return c.checkReportedConditions(ctx, node)
	})
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, k.Log())
	}
	return k, nil
}

func (c *Cluster) checkReportedConditions(ctx context.Context, expectedNode *v1.Node) error {
	node, err := c.Client.CoreV1().Nodes().Get(ctx, expectedNode.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, expected := range expectedNode.Status.Conditions {
		// Only the kubelet sets a heartbeat time.
		_, actual := nodeutil.GetNodeCondition(&node.Status, expected.Type)
		if actual == nil || actual.LastHeartbeatTime.IsZero() || actual.Status != expected.Status {
			return fmt.Errorf("condition %s is %v, expected the kubelet to report %s", expected.Type, actual, expected.Status)
		}
	}
	return nil
}

// Log returns the kubelet's output, or "" after Stop.
func (k *HollowKubelet) Log() string {
	log, _ := os.ReadFile(filepath.Join(k.directory, "log"))
	return string(log)
}

// Stop kills the process and removes its files. Cluster.Stop also calls it.
func (k *HollowKubelet) Stop() {
	k.process.terminate(syscall.SIGKILL)
	_ = os.RemoveAll(k.directory)
}
