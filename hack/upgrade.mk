.PHONY: upgrade-kubernetes

upgrade-kubernetes: ## Move every Kubernetes module to one release (VERSION=v1.MINOR.PATCH)
	hack/upgrade-kubernetes.sh '$(VERSION)'
