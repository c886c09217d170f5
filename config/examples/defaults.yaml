# Every argument at its default. This is what runs with no configuration file.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
profiles:
  - schedulerName: default-scheduler
    pluginConfig:
      - name: Rescheduler
        args:
          mode: Enforce
          budgetOverridePriority: 2000000000
          maxWastedRounds: 3
          stuckVictimTimeout: 30s
          minTolerationSeconds: 600
          preemptionDelay: 0s
          maxGracePeriodSeconds: null
          maxEvictionsPerMinute: null
          resourceWeights: null
          podGroupKeys:
            - scheduling.x-k8s.io/pod-group
            - leaderworkerset.sigs.k8s.io/group-key
            - jobset.sigs.k8s.io/jobset-uid
            - kueue.x-k8s.io/pod-group-name
            - gang.scheduling.koordinator.sh/name
          holdNamespace: rescheduler-holds
