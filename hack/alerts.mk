.PHONY: test-alerts

PROMTOOL ?= promtool

test-alerts: ## Test the alert rules with Prometheus (needs promtool)
	$(PROMTOOL) check rules manifests/monitoring/alerts.yaml
	$(PROMTOOL) test rules test/integration/manifests/testdata/alerts_test.yaml
