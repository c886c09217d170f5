# A pod as kubectl get prints it. The benchmarks fill in the words in capitals.
apiVersion: v1
kind: Pod
metadata:
  annotations:
    prometheus.io/port: "9090"
    prometheus.io/scrape: "true"
  creationTimestamp: "2026-12-01T08:00:00Z"
  generateName: APP-
  labels:
    app: APP
    pod-template-hash: 5d8f7c9b64
  name: NAME
  namespace: SPACE
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: ReplicaSet, name: APP, uid: uid-APP}
  resourceVersion: "48213377"
  uid: uid-NAME
spec:
  containers:
  - env:
    - {name: LOG_LEVEL, value: info}
    - {name: POD_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
    image: registry.example.com/server:1.42.0
    imagePullPolicy: IfNotPresent
    name: main
    ports:
    - {containerPort: 8080, name: http, protocol: TCP}
    readinessProbe:
      failureThreshold: 3
      httpGet: {path: /ready, port: http, scheme: HTTP}
      periodSeconds: 10
      successThreshold: 1
      timeoutSeconds: 1
    resources:
      limits: {memory: 2Gi}
      requests: {cpu: CORES, memory: 2Gi}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-7xk2p, readOnly: true}
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: HOST
  preemptionPolicy: PreemptLowerPriority
  priority: RANK
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccountName: default
  terminationGracePeriodSeconds: 30
  tolerations:
  - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
  - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
  volumes:
  - name: kube-api-access-7xk2p
    projected:
      defaultMode: 420
      sources:
      - serviceAccountToken: {expirationSeconds: 3607, path: token}
      - configMap: {items: [{key: ca.crt, path: ca.crt}], name: kube-root-ca.crt}
status:
  conditions:
  - {lastTransitionTime: "2026-12-01T08:00:02Z", status: "True", type: PodReadyToStartContainers}
  - {lastTransitionTime: "2026-12-01T08:00:00Z", status: "True", type: Initialized}
  - {lastTransitionTime: "2026-12-01T08:00:12Z", status: "True", type: Ready}
  - {lastTransitionTime: "2026-12-01T08:00:12Z", status: "True", type: ContainersReady}
  - {lastTransitionTime: "2026-12-01T08:00:00Z", status: "True", type: PodScheduled}
  containerStatuses:
  - containerID: containerd://6f1c0e5b7a9d4c3e8b2a1f0d9c8b7a6e5d4c3b2a1f0e9d8c7b6a5f4e3d2c1b0a
    image: registry.example.com/server:1.42.0
    name: main
    ready: true
    restartCount: 0
    started: true
    state: {running: {startedAt: "2026-12-01T08:00:02Z"}}
  hostIP: 192.0.2.1
  phase: Running
  podIP: 198.51.100.1
  qosClass: Burstable
  startTime: "2026-12-01T08:00:00Z"
