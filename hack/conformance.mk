.PHONY: conformance

conformance: ## Run Kubernetes' own preemption tests against the plugin (CONFORMANCE_FLAGS)
	go run ./test/conformance $(CONFORMANCE_FLAGS)
