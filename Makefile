# Each set of build flags compiles Kubernetes anew, so all targets share one.
export CGO_ENABLED := 0
export GOFLAGS := $(sort $(GOFLAGS) -trimpath -buildvcs=false)

RELEASE := 0.1.0
GOLANGCI_LINT_VERSION := v2.16.0

# The version selects the feature gates' defaults, so it starts with Kubernetes' own.
KUBE_VERSION := $(shell awk '$$1 == "k8s.io/kubernetes" { print $$2 }' go.mod)
KUBE_VERSION_PARTS := $(subst ., ,$(KUBE_VERSION:v%=%))
BUILD_VERSION := $(KUBE_VERSION)+rescheduler.$(RELEASE)
GIT_COMMIT := $(shell git rev-parse HEAD 2>/dev/null)
BUILD_DATE := $(or $(shell TZ=UTC git log -1 --format=%cd --date=format-local:%Y-%m-%dT%H:%M:%SZ 2>/dev/null),1970-01-01T00:00:00Z)

VERSION_FIELDS := gitVersion=$(BUILD_VERSION) gitCommit=$(GIT_COMMIT) buildDate=$(BUILD_DATE) \
	gitMajor=$(word 1,$(KUBE_VERSION_PARTS)) gitMinor=$(word 2,$(KUBE_VERSION_PARTS))
LDFLAGS := $(foreach package,k8s.io/component-base/version k8s.io/client-go/pkg/version, \
	$(addprefix -X $(package).,$(VERSION_FIELDS)))

GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

export RESCHEDULER_BINARY := $(CURDIR)/bin/kube-scheduler
export STOCK_SCHEDULER_BINARY := $(CURDIR)/bin/stock/kube-scheduler

override BENCH_FLAGS += $(if $(SEED),-seed $(SEED)) \
	$(if $(TRACE_NODES),-trace-nodes $(TRACE_NODES)) $(if $(TRACE_PODS),-trace-pods $(TRACE_PODS))

.DEFAULT_GOAL := help
.PHONY: help build stock-scheduler test race lint demo bench soak clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-19s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the binaries into bin/
	@echo "Building $(BUILD_VERSION). The first build compiles Kubernetes and takes a few minutes."
	@go build -ldflags '$(strip $(LDFLAGS))' -o bin/ ./cmd/...

stock-scheduler:
	go build -o '$(STOCK_SCHEDULER_BINARY)' k8s.io/kubernetes/cmd/kube-scheduler

# Integration tests mostly wait, so more of them run at once than a small machine has cores.
# They are never cached, because go test does not know what the binaries are built from.
test: build stock-scheduler bin/helm ## Run all tests (TEST_FLAGS go to go test)
	go test -count=1 -parallel 4 -timeout 20m ./... $(TEST_FLAGS)

race: ## Run the plugin's tests under the race detector (needs a C compiler)
	CGO_ENABLED=1 go test -race ./plugins/... ./config/...

lint: $(GOLANGCI_LINT) ## Check all code with go vet and golangci-lint
	go vet ./...
	$(GOLANGCI_LINT) run ./...

$(GOLANGCI_LINT):
	GOBIN='$(abspath $(@D))' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

demo: build stock-scheduler ## Show whom Rescheduler and the stock scheduler evict on the same clusters
	go build -o bin/demo ./test/demo
	@bin/demo

bench: ## Compare the cost of preemption with stock's (SEED, TRACE_NODES, TRACE_PODS)
	go run ./test/benchmark $(strip $(BENCH_FLAGS))

soak: build stock-scheduler ## Run the random churn test for 20 minutes
	go test ./test/integration/scheduler -run Churn -timeout 60m -args -churn=20m

clean: ## Remove bin/ and dist/
	rm -rf bin dist

-include hack/*.mk
