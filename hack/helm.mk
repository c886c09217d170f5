HELM_VERSION := v4.3.3

# Helm is built with a copy of go.mod. It thus reuses our compiled Kubernetes
# libraries, yet cannot raise a version in the real go.mod.
bin/helm: hack/helm.mk
	mkdir -p bin/helm-module
	cp go.mod go.sum bin/helm-module/
	go get -modfile=bin/helm-module/go.mod helm.sh/helm/v4/cmd/helm@$(HELM_VERSION)
	go build -modfile=bin/helm-module/go.mod -ldflags '-s -w' -o $@ helm.sh/helm/v4/cmd/helm
	touch $@
