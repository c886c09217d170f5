apiVersion: scheduling.k8s.io/v1beta1
kind: PodGroup
metadata: {name: gang, namespace: default}
spec:
  schedulingPolicy: {gang: {minCount: 1}}
---
apiVersion: v1
kind: Pod
metadata: {name: member, namespace: default}
spec:
  schedulerName: rescheduler
  schedulingGroup: {podGroupName: gang}
  containers: [{name: main, image: none}]
