# One claim is bound to an existing volume, and one is provisioned. No volume
# controller runs, so the pod gets no further than the scheduler's writes.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: late}
provisioner: example.com/disk
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: existing}
spec:
  storageClassName: late
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: example.com, volumeHandle: existing}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: small, namespace: default}
spec:
  storageClassName: late
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: large, namespace: default}
spec:
  storageClassName: late
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
---
apiVersion: v1
kind: Pod
metadata: {name: mounting, namespace: default}
spec:
  schedulerName: rescheduler
  containers: [{name: main, image: none}]
  volumes:
    - {name: small, persistentVolumeClaim: {claimName: small}}
    - {name: large, persistentVolumeClaim: {claimName: large}}
