# DefaultPreemption's rule for PodDisruptionBudgets: any pod may violate one as a last resort.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
profiles:
  - schedulerName: default-scheduler
    pluginConfig:
      - name: Rescheduler
        args:
          budgetOverridePriority: -2147483648
