export HOLLOW_KUBELET_BINARY := $(CURDIR)/bin/test/hollowkubelet

.PHONY: hollow-kubelet

test: hollow-kubelet

hollow-kubelet:
	go build -o '$(HOLLOW_KUBELET_BINARY)' ./test/framework/hollowkubelet
