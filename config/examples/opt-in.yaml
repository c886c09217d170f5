# One scheduler, two profiles. Pods keep DefaultPreemption unless they set
# schedulerName: rescheduler.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
profiles:
  - schedulerName: default-scheduler
    plugins:
      multiPoint:
        disabled:
          - name: Rescheduler
  - schedulerName: rescheduler
