apiVersion: v1
items:
- apiVersion: v1
  data:
    forbidden: Service CronJob
    serverVersion: v1.37
    takenAt: "2027-01-01T12:00:00Z"
  kind: ConfigMap
  metadata:
    name: kube-rescheduler-snapshot
- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      kubernetes.io/metadata.name: default
    name: default
    uid: Namespace//default
  spec: {}
  status:
    phase: Active
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    annotations:
      preemption-toleration.scheduling.x-k8s.io/minimum-preemptable-priority: "2000"
    name: high
    uid: PriorityClass//high
  preemptionPolicy: PreemptLowerPriority
  value: 1000
- apiVersion: node.k8s.io/v1
  handler: sandbox
  kind: RuntimeClass
  metadata:
    name: sandbox
    uid: RuntimeClass//sandbox
- apiVersion: v1
  kind: LimitRange
  metadata:
    name: example
    namespace: default
    uid: LimitRange/default/example
  spec:
    limits: null
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      kubernetes.io/hostname: node
    name: node
    uid: Node//node
  spec:
    taints:
    - effect: NoSchedule
      key: status-taint.cluster-autoscaler.kubernetes.io/rescheduler.6a1fba09.preemptor
      value: "1798804860"
  status:
    allocatable:
      cpu: "4"
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: web
    namespace: default
    uid: PodDisruptionBudget/default/web
  spec:
    maxUnavailable: 1
    selector:
      matchLabels:
        app: web
  status:
    currentHealthy: 1
    desiredHealthy: 0
    disruptionsAllowed: 1
    expectedPods: 1
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    name: example
    uid: StorageClass//example
  provisioner: example.com/disk
  reclaimPolicy: Delete
  volumeBindingMode: Immediate
- apiVersion: storage.k8s.io/v1
  kind: CSIDriver
  metadata:
    name: example
    uid: CSIDriver//example
  spec:
    attachRequired: true
    fsGroupPolicy: ReadWriteOnceWithFSType
    podInfoOnMount: false
    preventPodSchedulingIfMissing: false
    requiresRepublish: false
    seLinuxMount: false
    storageCapacity: false
    volumeLifecycleModes:
    - Persistent
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata:
    name: example
    uid: CSINode//example
  spec:
    drivers: null
  status: {}
- apiVersion: storage.k8s.io/v1
  kind: CSIStorageCapacity
  metadata:
    name: example
    namespace: default
    uid: CSIStorageCapacity/default/example
  storageClassName: ""
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata:
    name: example
    uid: VolumeAttachment//example
  spec:
    attacher: ""
    nodeName: ""
    source: {}
  status:
    attached: false
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: example
    uid: PersistentVolume//example
  spec:
    persistentVolumeReclaimPolicy: Retain
    volumeMode: Filesystem
  status:
    phase: Available
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
    name: example
    namespace: default
    uid: PersistentVolumeClaim/default/example
  spec:
    resources: {}
    volumeMode: Filesystem
    volumeName: example
  status:
    phase: Bound
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata:
    name: example
    uid: DeviceClass//example
  spec: {}
- apiVersion: resource.k8s.io/v1
  kind: DeviceTaintRule
  metadata:
    name: example
    uid: DeviceTaintRule//example
  spec:
    taint:
      effect: NoSchedule
      key: broken
      timeAdded: "2027-01-01T00:00:00Z"
  status: {}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: example
    uid: ResourceSlice//example
  spec:
    driver: ""
    pool:
      generation: 0
      name: ""
      resourceSliceCount: 0
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaimTemplate
  metadata:
    name: example
    namespace: default
    uid: ResourceClaimTemplate/default/example
  spec:
    metadata: {}
    spec:
      devices:
        requests: null
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata:
    name: example
    namespace: default
    uid: ResourceClaim/default/example
  spec:
    devices:
      requests: null
  status: {}
- apiVersion: v1
  kind: Service
  metadata:
    name: example
    namespace: default
    uid: Service/default/example
  spec:
    internalTrafficPolicy: Cluster
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: ReplicationController
  metadata:
    name: example
    namespace: default
    uid: ReplicationController/default/example
  spec:
    template:
      metadata: {}
      spec:
        containers:
        - imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    replicas: 0
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: example
    namespace: default
    uid: Deployment/default/example
  spec:
    progressDeadlineSeconds: 600
    revisionHistoryLimit: 10
    selector: null
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata: {}
      spec:
        containers:
        - imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status: {}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: example
    namespace: default
    uid: ReplicaSet/default/example
  spec:
    selector: null
    template:
      metadata: {}
      spec:
        containers:
        - imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    replicas: 0
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: example
    namespace: default
    uid: StatefulSet/default/example
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: OrderedReady
    revisionHistoryLimit: 10
    selector: null
    serviceName: ""
    template:
      metadata: {}
      spec:
        containers:
        - imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
    updateStrategy:
      rollingUpdate:
        maxUnavailable: 1
        partition: 0
      type: RollingUpdate
  status:
    availableReplicas: 0
    replicas: 0
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    name: example
    namespace: default
    uid: DaemonSet/default/example
  spec:
    revisionHistoryLimit: 10
    selector: null
    template:
      metadata: {}
      spec:
        containers:
        - imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
    updateStrategy:
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 1
      type: RollingUpdate
  status:
    currentNumberScheduled: 0
    desiredNumberScheduled: 0
    numberMisscheduled: 0
    numberReady: 0
- apiVersion: batch/v1
  kind: CronJob
  metadata:
    name: example
    namespace: default
    uid: CronJob/default/example
  spec:
    concurrencyPolicy: Allow
    failedJobsHistoryLimit: 1
    jobTemplate:
      metadata: {}
      spec:
        template:
          metadata: {}
          spec:
            containers:
            - imagePullPolicy: IfNotPresent
              name: main
              resources: {}
              terminationMessagePath: /dev/termination-log
              terminationMessagePolicy: File
            dnsPolicy: ClusterFirst
            restartPolicy: Always
            schedulerName: default-scheduler
            securityContext: {}
            terminationGracePeriodSeconds: 30
    schedule: ""
    successfulJobsHistoryLimit: 3
    suspend: false
  status: {}
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: example
    namespace: default
    uid: Job/default/example
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 1
    manualSelector: false
    parallelism: 1
    podReplacementPolicy: TerminatingOrFailed
    suspend: false
    template:
      metadata: {}
      spec:
        containers:
        - imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status: {}
- apiVersion: scheduling.k8s.io/v1alpha3
  kind: CompositePodGroup
  metadata:
    name: example
    namespace: default
    uid: CompositePodGroup/default/example
  spec:
    schedulingPolicy: {}
    workloadRef: null
  status: {}
- apiVersion: scheduling.k8s.io/v1beta1
  kind: PodGroup
  metadata:
    name: example
    namespace: default
    uid: PodGroup/default/example
  spec:
    schedulingPolicy: {}
  status: {}
- apiVersion: v1
  kind: Pod
  metadata:
    name: preemptor
    namespace: default
    uid: preemptor
  spec:
    containers:
    - imagePullPolicy: IfNotPresent
      name: main
      resources:
        requests:
          cpu: "4"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    priority: 1000
    priorityClassName: high
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: null
      message: '{"version":1,"time":"2027-01-01T12:00:00Z","pod":{"wasted":3,"pauses":1,"pausedUntil":"2027-01-01T12:05:00Z"}}'
      reason: Paused
      status: "True"
      type: kube-rescheduler.dev/Preemption
- apiVersion: v1
  kind: Pod
  metadata:
    labels:
      app: web
    name: victim
    namespace: default
    uid: Pod/default/victim
  spec:
    containers:
    - imagePullPolicy: IfNotPresent
      name: main
      resources:
        requests:
          cpu: "4"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    phase: Running
kind: List
