# One pod brings its own claim. For the other, the scheduler makes one.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec: {extendedResourceName: example.com/gpu}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: node}
spec:
  driver: example.com
  nodeName: node
  pool: {name: node, generation: 1, resourceSliceCount: 1}
  devices: [{name: first}, {name: second}, {name: third}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: gpu, namespace: default}
spec:
  devices:
    requests: [{name: gpu, exactly: {deviceClassName: gpu}}]
---
apiVersion: v1
kind: Pod
metadata: {name: claiming, namespace: default}
spec:
  schedulerName: rescheduler
  containers: [{name: main, image: none}]
  resourceClaims: [{name: gpu, resourceClaimName: gpu}]
---
apiVersion: v1
kind: Pod
metadata: {name: requesting, namespace: default}
spec:
  schedulerName: rescheduler
  containers: [{name: main, image: none, resources: {limits: {example.com/gpu: 1}}}]
