# Gives the scheduler a configuration file, such as one of config/examples.
# Leave this patch out to run with the defaults, or if --config is already set.
#
# With --config, kube-scheduler ignores --profiling, --contention-profiling,
# --kubeconfig and --kube-api-*. docs/install.md lists the fields that replace them.
- op: add
  path: /spec/containers/0/command/-
  value: --config=/etc/kubernetes/rescheduler.yaml
- op: add
  path: /spec/containers/0/volumeMounts/-
  value:
    name: rescheduler-config
    mountPath: /etc/kubernetes/rescheduler.yaml
    readOnly: true
- op: add
  path: /spec/volumes/-
  value:
    name: rescheduler-config
    hostPath:
      path: /etc/kubernetes/rescheduler.yaml
      type: File
