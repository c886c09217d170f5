export KUBECTL_RESCHEDULER_BINARY := $(CURDIR)/bin/kubectl-rescheduler

.PHONY: bench-kubectl

bench-kubectl: ## Time explain and simulate on up to 150,000 pods (Linux; about 4 minutes, 4 GiB)
	go test ./cmd/kubectl-rescheduler -run '^$$' -bench . -benchtime 1x -timeout 60m
