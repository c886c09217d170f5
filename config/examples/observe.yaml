# A trial: DefaultPreemption acts, and Rescheduler's plans are logged and counted.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
profiles:
  - schedulerName: default-scheduler
    pluginConfig:
      - name: Rescheduler
        args:
          mode: Observe
