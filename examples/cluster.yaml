# A small, full cluster in which the pod shop/checkout is pending. Try:
#   kubectl rescheduler explain shop/checkout --snapshot examples/cluster.yaml --compare
#   kubectl rescheduler simulate -f examples/deployment.yaml --snapshot examples/cluster.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: batch}
value: 100
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: standard}
value: 500
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: important}
value: 1000
---
apiVersion: v1
kind: Node
metadata:
  name: node-a
  labels: {disk: hdd}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b
  labels: {disk: ssd}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-c
  labels: {disk: ssd}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: shop, name: web}
spec:
  minAvailable: 2
  selector:
    matchLabels: {app: web}
status: {expectedPods: 3, currentHealthy: 3, desiredHealthy: 2, disruptionsAllowed: 1}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: batch
  name: train-0
  labels: {app: train}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: train, uid: train, controller: true}
spec:
  nodeName: node-a
  priorityClassName: batch
  containers:
  - {name: main, image: train, resources: {requests: {cpu: "4", memory: 12Gi}}}
status: {startTime: "2026-12-01T08:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: batch
  name: thumbnails-0
  labels: {app: thumbnails}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: thumbnails, uid: thumbnails, controller: true}
spec:
  nodeName: node-a
  priorityClassName: batch
  containers:
  - {name: main, image: thumbnails, resources: {requests: {cpu: "1", memory: 2Gi}}}
status: {startTime: "2026-12-10T08:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: batch
  name: thumbnails-1
  labels: {app: thumbnails}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: thumbnails, uid: thumbnails, controller: true}
spec:
  nodeName: node-a
  priorityClassName: batch
  containers:
  - {name: main, image: thumbnails, resources: {requests: {cpu: "1", memory: 2Gi}}}
status: {startTime: "2026-12-11T08:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: batch
  name: thumbnails-2
  labels: {app: thumbnails}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: thumbnails, uid: thumbnails, controller: true}
spec:
  nodeName: node-a
  priorityClassName: batch
  containers:
  - {name: main, image: thumbnails, resources: {requests: {cpu: "1", memory: 2Gi}}}
status: {startTime: "2026-12-12T08:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: batch
  name: thumbnails-3
  labels: {app: thumbnails}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: thumbnails, uid: thumbnails, controller: true}
spec:
  nodeName: node-a
  priorityClassName: batch
  containers:
  - {name: main, image: thumbnails, resources: {requests: {cpu: "1", memory: 2Gi}}}
status: {startTime: "2026-12-13T08:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: shop
  name: db-0
  labels: {app: db}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}
spec:
  nodeName: node-b
  priorityClassName: important
  containers:
  - {name: main, image: db, resources: {requests: {cpu: "2", memory: 16Gi}}}
status: {startTime: "2026-12-02T08:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: shop
  name: web-0
  labels: {app: web}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}
spec:
  nodeName: node-b
  priorityClassName: standard
  containers:
  - {name: main, image: web, resources: {requests: {cpu: "2", memory: 4Gi}}}
status: {startTime: "2026-12-03T08:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: shop
  name: web-1
  labels: {app: web}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}
spec:
  nodeName: node-b
  priorityClassName: standard
  containers:
  - {name: main, image: web, resources: {requests: {cpu: "2", memory: 4Gi}}}
status: {startTime: "2026-12-04T08:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: batch
  name: report-0
  labels: {app: report}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: report, uid: report, controller: true}
spec:
  nodeName: node-b
  priorityClassName: batch
  containers:
  - {name: main, image: report, resources: {requests: {cpu: "2", memory: 2Gi}}}
status: {startTime: "2026-12-05T08:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: shop
  name: web-2
  labels: {app: web}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}
spec:
  nodeName: node-c
  priorityClassName: standard
  containers:
  - {name: main, image: web, resources: {requests: {cpu: "2", memory: 4Gi}}}
status: {startTime: "2026-12-06T08:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: shop
  name: search-0
  labels: {app: search}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: search, uid: search, controller: true}
spec:
  nodeName: node-c
  priorityClassName: standard
  containers:
  - {name: main, image: search, resources: {requests: {cpu: "4", memory: 12Gi}}}
status: {startTime: "2026-12-07T08:00:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: shop
  name: checkout
  labels: {app: checkout}
spec:
  priorityClassName: important
  containers:
  - {name: main, image: checkout, resources: {requests: {cpu: "4", memory: 8Gi}}}
