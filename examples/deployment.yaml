# A Deployment that does not fit in cluster.yaml without evictions.
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: shop
  name: payments
spec:
  replicas: 2
  selector:
    matchLabels:
      app: payments
  template:
    metadata:
      labels:
        app: payments
    spec:
      priorityClassName: important
      nodeSelector:
        disk: ssd
      containers:
      - name: main
        image: payments
        resources:
          requests:
            cpu: "3"
            memory: 4Gi
