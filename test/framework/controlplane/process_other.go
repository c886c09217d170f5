//go:build !linux

package controlplane

import "syscall"

// newParentDeathAttributes has no counterpart here, so a child outlives a parent that crashes.
func newParentDeathAttributes() *syscall.SysProcAttr { return nil }
