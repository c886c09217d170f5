# Every value, away from its default.
image:
  repository: registry.example.com/rescheduler
  tag: test
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullPolicy: Always
imagePullSecrets: [{name: registry}]
schedulerName: batch
args:
  mode: Observe
  budgetOverridePriority: 2000001000
  maxWastedRounds: 5
  stuckVictimTimeout: 1m30s
  minTolerationSeconds: 0
  preemptionDelay: 2m
  maxGracePeriodSeconds: 60
  maxEvictionsPerMinute: 1000000
plugins:
  score:
    disabled: [{name: ImageLocality}]
pluginConfig:
  - name: NodeResourcesFit
    args: {scoringStrategy: {type: MostAllocated}}
featureGates: {SchedulerAsyncAPICalls: true}
logLevel: 3
extraFlags: [--logging-format=json]
replicas: 3
resources: {limits: {memory: 1Gi}}
priorityClassName: system-node-critical
nodeSelector: {pool: system}
tolerations: [{key: CriticalAddonsOnly, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: spot, operator: DoesNotExist}]}]
podAnnotations: {example.com/note: "1"}
podLabels: {team: platform}
