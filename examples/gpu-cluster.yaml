# Two full GPU nodes, on which the pod ml/inference is pending. Try:
#   kubectl rescheduler explain ml/inference --snapshot examples/gpu-cluster.yaml --compare
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-rescheduler-snapshot}
data: {takenAt: "2026-12-04T08:00:00Z", serverVersion: v1.37.0}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-a}
status:
  allocatable: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-b}
status:
  allocatable: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: ml
  name: pretrain-0
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: pretrain, uid: pretrain, controller: true}
spec:
  nodeName: gpu-a
  priority: 100
  restartPolicy: Never
  containers:
  - {name: main, image: pretrain, resources: {limits: {nvidia.com/gpu: "4"}}}
status: {startTime: "2026-12-01T08:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: ml
  name: finetune-0
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: finetune, uid: finetune, controller: true}
spec:
  nodeName: gpu-b
  priority: 100
  restartPolicy: Never
  containers:
  - {name: main, image: finetune, resources: {limits: {nvidia.com/gpu: "2"}}}
status: {startTime: "2026-12-03T23:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: ml
  name: eval-0
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: eval, uid: eval, controller: true}
spec:
  nodeName: gpu-b
  priority: 100
  restartPolicy: Never
  containers:
  - {name: main, image: eval, resources: {limits: {nvidia.com/gpu: "1"}}}
status: {startTime: "2026-12-04T07:58:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: ml
  name: eval-1
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: eval, uid: eval, controller: true}
spec:
  nodeName: gpu-b
  priority: 100
  restartPolicy: Never
  containers:
  - {name: main, image: eval, resources: {limits: {nvidia.com/gpu: "1"}}}
status: {startTime: "2026-12-04T07:58:00Z"}
---
apiVersion: v1
kind: Pod
metadata: {namespace: ml, name: inference}
spec:
  priority: 1000
  containers:
  - {name: main, image: inference, resources: {limits: {nvidia.com/gpu: "2"}}}
