// Package upstream wraps the parts of kube-scheduler that are not a stable API,
// and so may change between Kubernetes minor versions.
package upstream
