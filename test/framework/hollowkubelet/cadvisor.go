package main

import (
	"time"

	cadvisorapi "github.com/google/cadvisor/lib/model"
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	cadvisortest "k8s.io/kubernetes/pkg/kubelet/cadvisor/testing"
)

const filesystemBytes = 100 << 30

// fakeCadvisor adds a node's capacity to upstream's fake, and the statistics
// without which the eviction manager evaluates no threshold.
type fakeCadvisor struct {
	cadvisortest.Fake
	cpuCount    int
	memoryBytes uint64
}

func newCadvisor(node *v1.Node) *fakeCadvisor {
	return &fakeCadvisor{
		NodeName:    node.Name,
		cpuCount:    int(node.Status.Capacity.Cpu().Value()),
		memoryBytes: uint64(node.Status.Capacity.Memory().Value()),
	}
}

func (c *fakeCadvisor) MachineInfo(klog.Logger) (*cadvisorapi.MachineInfo, error) {
	return &cadvisorapi.MachineInfo{NumCores: c.cpuCount, MemoryCapacity: c.memoryBytes}, nil
}

func (c *fakeCadvisor) ContainerInfoV2(name string, _ cadvisorapi.RequestOptions) (map[string]cadvisorapi.ContainerInfo, error) {
	return map[string]cadvisorapi.ContainerInfo{name: {
		Spec:  cadvisorapi.ContainerSpec{HasMemory: true, Memory: cadvisorapi.MemorySpec{Limit: c.memoryBytes}},
		Stats: []*cadvisorapi.ContainerStats{{Timestamp: time.Now(), Memory: &cadvisorapi.MemoryStats{}}},
	}}, nil
}

func (c *fakeCadvisor) RootFsInfo() (cadvisorapi.FsInfo, error) {
	return cadvisorapi.FsInfo{Capacity: filesystemBytes, Available: filesystemBytes}, nil
}

func (c *fakeCadvisor) GetDirFsInfo(string) (cadvisorapi.FsInfo, error) { return c.RootFsInfo() }
