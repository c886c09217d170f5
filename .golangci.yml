version: "2"

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - revive
    - unparam
  settings:
    depguard:
      rules:
        solver:
          files:
            - "**/plugins/rescheduler/planner/internal/solver/**"
          deny:
            - pkg: k8s.io
              desc: the solver works on plain numbers
            - pkg: sigs.k8s.io
              desc: the solver works on plain numbers
            - pkg: kube-rescheduler.dev
              desc: the solver works on plain numbers
        # The layers, from the bottom. Each may import only those before it.
        base:
          list-mode: lax
          files:
            - "**/config/*.go"
            - "**/internal/kubeversion/**"
            - "**/plugins/nominatedfirst/**"
            - "**/plugins/rescheduler/reason/**"
            - "**/plugins/rescheduler/hold/**"
            - "**/plugins/rescheduler/preflight/**"
            - "!$test"
          deny:
            - pkg: kube-rescheduler.dev/rescheduler/plugins
              desc: imports run downwards only
        policy:
          list-mode: lax
          files:
            - "**/plugins/rescheduler/policy/**"
            - "!$test"
          allow:
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason
          deny:
            - pkg: kube-rescheduler.dev/rescheduler/plugins
              desc: imports run downwards only
        upstream:
          list-mode: lax
          files:
            - "**/plugins/rescheduler/upstream/**"
            - "!$test"
          allow:
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy
          deny:
            - pkg: kube-rescheduler.dev/rescheduler/plugins
              desc: imports run downwards only
        stores:
          list-mode: lax
          files:
            - "**/plugins/rescheduler/history/**"
            - "**/plugins/rescheduler/nomination/**"
            - "**/plugins/rescheduler/pdb/**"
            - "**/plugins/rescheduler/workload/**"
            - "!$test"
          allow:
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/hold
          deny:
            - pkg: kube-rescheduler.dev/rescheduler/plugins
              desc: imports run downwards only
        nodeindex:
          list-mode: lax
          files:
            - "**/plugins/rescheduler/planner/internal/nodeindex/**"
            - "!$test"
          deny:
            - pkg: kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner
              desc: imports run downwards only
        dryrun:
          list-mode: lax
          files:
            - "**/plugins/rescheduler/planner/internal/dryrun/**"
            - "!$test"
          allow:
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex
          deny:
            - pkg: kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner
              desc: imports run downwards only
        constraint:
          list-mode: lax
          files:
            - "**/plugins/rescheduler/planner/internal/constraint/**"
            - "!$test"
          allow:
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/nodeindex
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal/dryrun
          deny:
            - pkg: kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner
              desc: imports run downwards only
        planner:
          list-mode: lax
          files:
            - "**/plugins/rescheduler/planner/**"
            - "!$test"
          allow:
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/policy
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/upstream
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/nomination
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/pdb
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/workload
            - kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner/internal
          deny:
            - pkg: kube-rescheduler.dev/rescheduler/plugins
              desc: imports run downwards only
        services:
          list-mode: lax
          files:
            - "**/plugins/rescheduler/internal/holdcontroller/**"
            - "**/plugins/rescheduler/internal/metrics/**"
            - "**/plugins/rescheduler/internal/requeue/**"
            - "!$test"
          deny:
            - pkg: kube-rescheduler.dev/rescheduler/plugins/rescheduler/planner
              desc: imports run downwards only
            - pkg: kube-rescheduler.dev/rescheduler/plugins/rescheduler/internal/executor
              desc: imports run downwards only
        scheduler-internals:
          list-mode: lax
          files:
            - "**/plugins/rescheduler/**"
            - "!**/plugins/rescheduler/upstream/**"
            - "!**/plugins/rescheduler/nomination/**"
            - "!**/plugins/rescheduler/hold/**"
            - "!**/plugins/rescheduler/planner/internal/constraint/**"
            - "!$test"
          allow:
            - k8s.io/kubernetes/pkg/scheduler/framework/runtime
          deny:
            - pkg: k8s.io/kubernetes/pkg/scheduler
              desc: it changes between Kubernetes minor versions, so wrap it in package upstream
        shipped:
          files:
            - "**/cmd/**"
            - "**/config/**"
            - "**/internal/kubeversion/**"
            - "**/plugins/**"
            - "!$test"
          deny:
            - pkg: go.etcd.io
              desc: no shipped binary embeds etcd
            - pkg: k8s.io/kubernetes/cmd/kube-apiserver
              desc: no shipped binary embeds the API server
            - pkg: k8s.io/kubernetes/pkg/controlplane
              desc: no shipped binary embeds the API server
            - pkg: k8s.io/kubernetes/pkg/registry
              desc: no shipped binary embeds the API server
            - pkg: kube-rescheduler.dev/rescheduler/test
              desc: the test cluster embeds etcd and the API server
        scheduler-plugins:
          list-mode: lax
          allow:
            - sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1
            - sigs.k8s.io/scheduler-plugins/pkg/generated
          deny:
            - pkg: sigs.k8s.io/scheduler-plugins
              desc: it is written for another Kubernetes release, so only its API types and their generated client are safe
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - kube-rescheduler.dev/rescheduler

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
