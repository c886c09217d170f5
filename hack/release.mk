.PHONY: install dist image FORCE

SCHEDULER_PLATFORMS ?= linux/amd64 linux/arm64
KUBECTL_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
DIST_DIR ?= dist

# The default is only a name for the tarballs: nothing is pushed unless PUSH=true.
IMAGE ?= registry.example.com/rescheduler
IMAGE_TAG ?= $(subst +,-,$(BUILD_VERSION))
PUSH ?= false

BINDIR ?= $(if $(PREFIX),$(PREFIX)/bin,$(or $(shell go env GOBIN),$(firstword $(subst :, ,$(shell go env GOPATH)))/bin))

release-binaries = $(foreach platform,$(2),bin/release/$(subst /,_,$(platform))/$(1)$(if $(filter windows/%,$(platform)),.exe))
SCHEDULER_BINARIES := $(call release-binaries,kube-scheduler,$(SCHEDULER_PLATFORMS))
KUBECTL_BINARIES := $(call release-binaries,kubectl-rescheduler,$(KUBECTL_PLATFORMS))

PACK := go run ./hack/release --version '$(BUILD_VERSION)' --commit '$(GIT_COMMIT)' --date '$(BUILD_DATE)' --out '$(DIST_DIR)'

install: build ## Install both binaries into Go's bin directory, or PREFIX/bin
	install -d '$(DESTDIR)$(BINDIR)'
	install bin/kube-scheduler bin/kubectl-rescheduler '$(DESTDIR)$(BINDIR)'

dist: $(SCHEDULER_BINARIES) $(KUBECTL_BINARIES) ## Write archives and checksums to dist/ (SCHEDULER_PLATFORMS, KUBECTL_PLATFORMS)
	@$(PACK) archives $^

image: $(SCHEDULER_BINARIES) ## Write the image to dist/, or push it with IMAGE=REGISTRY/NAME PUSH=true
	@$(PACK) image --repository '$(IMAGE)' --tag '$(IMAGE_TAG)' --push='$(PUSH)' $^

ifeq ($(PUSH) $(origin IMAGE),true file)
$(error PUSH=true needs IMAGE=REGISTRY/NAME)
endif

# The stem is OS_ARCH/NAME. go build knows better than make what is up to date.
bin/release/%: FORCE
	@echo "Building $*. The first build for a platform takes a few minutes."
	@GOOS=$(word 1,$(subst _, ,$(*D))) GOARCH=$(word 2,$(subst _, ,$(*D))) \
		go build -ldflags '-s -w $(strip $(LDFLAGS))' -o $@ ./cmd/$(basename $(*F))
