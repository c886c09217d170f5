image:
  # Both are required. `make image` prints what it built.
  repository: ""
  tag: ""
  # Pins the tag, as in sha256:...
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Pods choose this scheduler with spec.schedulerName.
schedulerName: rescheduler

# ReschedulerArgs, such as `mode: Observe`. See docs/configuration.md.
# The chart creates holdNamespace, by default NAME-holds, and deletes it on uninstall.
args: {}

# The profile's `plugins`, and the `pluginConfig` of other plugins.
plugins: {}
pluginConfig: []

# Match the API server's. GenericWorkload and CompositePodGroup also extend the role.
featureGates: {}

logLevel: 2
extraFlags: []

# One replica leads, and the others stand by with full caches.
replicas: 2

# Memory grows with the cluster's pods and nodes, so there is no default limit.
resources:
  requests:
    cpu: 100m
    memory: 256Mi

# Where a quota keeps this class out of the namespace, name another high one.
priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# By default, replicas prefer different nodes.
affinity: {}
podAnnotations: {}
podLabels: {}

serviceMonitor:
  # Needs the Prometheus Operator.
  enabled: false
  labels: {}
  # The `name` and `key` of a Secret in the release's namespace, with a token that
  # may get /metrics. If empty, the chart creates a ServiceAccount and its token.
  credentials: {}
