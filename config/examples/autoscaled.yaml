# For a cluster that can grow: preemption waits for an autoscaler to add a node,
# and evictions are rate-limited so that new nodes can absorb them.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
profiles:
  - schedulerName: default-scheduler
    pluginConfig:
      - name: Rescheduler
        args:
          preemptionDelay: 3m
          maxEvictionsPerMinute: 60
