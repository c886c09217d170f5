package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	critest "k8s.io/cri-api/pkg/apis/testing"
	"k8s.io/utils/exec"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// fakeRuntime makes the containers of upstream's fake follow the lifecycle annotations of package builders.
type fakeRuntime struct{ *critest.FakeRuntimeService }

func newRuntimeService() fakeRuntime {
	critest.FakePodSandboxIPs = []string{"127.0.0.1"} // The target of network probes and hooks.
	service := critest.NewFakeRuntimeService()
	service.FakeStatus = &runtimeapi.RuntimeStatus{Conditions: []*runtimeapi.RuntimeCondition{
		{Type: runtimeapi.RuntimeReady, Status: true},
		{Type: runtimeapi.NetworkReady, Status: true},
	}}
	return fakeRuntime{service}
}

func newImageService() *critest.FakeImageService {
	service := critest.NewFakeImageService()
	service.SetFakeFilesystemUsage([]*runtimeapi.FilesystemUsage{{
		FsId: &runtimeapi.FilesystemIdentifier{}, UsedBytes: &runtimeapi.UInt64Value{},
	}})
	return service
}

func (r fakeRuntime) StartContainer(ctx context.Context, containerID string) error {
	if err := r.FakeRuntimeService.StartContainer(ctx, containerID); err != nil {
		return err
	}
	pod, _, err := r.inspectContainer(containerID)
	if err != nil {
		return err
	}
	if duration, exits := builders.GetRunDuration(pod); exits {
		time.AfterFunc(duration, func() { r.exitContainer(containerID, builders.GetExitCode(pod)) })
	}
	return nil
}

// StopContainer blocks for the pod's stop delay, regardless of the grace period.
func (r fakeRuntime) StopContainer(ctx context.Context, containerID string, _ int64) error {
	pod, _, err := r.inspectContainer(containerID)
	if err != nil {
		return err
	}
	var stopped <-chan time.Time
	if delay, stops := builders.GetStopDelay(pod); stops {
		stopped = time.After(delay)
	}
	select {
	case <-stopped:
		r.exitContainer(containerID, builders.SIGTERMExitCode)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ExecSync runs no command. It fails, and with it an exec probe, until the pod's readiness delay has elapsed.
func (r fakeRuntime) ExecSync(_ context.Context, containerID string, _ []string, _ time.Duration) (stdout, stderr []byte, err error) {
	pod, startTime, err := r.inspectContainer(containerID)
	if err == nil && (builders.GetReadiness(pod) != v1.ConditionTrue || time.Since(startTime) < builders.GetReadinessDelay(pod)) {
		err = exec.CodeExitError{Err: errors.New("container is not ready"), Code: 1}
	}
	return nil, nil, err
}

// inspectContainer returns a pod that has only the annotations of the container's sandbox, and the container's start time.
func (r fakeRuntime) inspectContainer(containerID string) (*v1.Pod, time.Time, error) {
	r.Lock()
	defer r.Unlock()
	container := r.Containers[containerID]
	if container == nil || r.Sandboxes[container.SandboxID] == nil {
		return nil, time.Time{}, fmt.Errorf("container %q or its sandbox not found", containerID)
	}
	return &v1.Pod{Annotations: r.Sandboxes[container.SandboxID].Annotations}, time.Unix(0, container.StartedAt), nil
}

func (r fakeRuntime) exitContainer(containerID string, exitCode int32) {
	r.Lock()
	defer r.Unlock()
	if container := r.Containers[containerID]; container != nil && container.State == runtimeapi.ContainerState_CONTAINER_RUNNING {
		container.State = runtimeapi.ContainerState_CONTAINER_EXITED
		container.ExitCode, container.FinishedAt = exitCode, time.Now().UnixNano()
	}
}
