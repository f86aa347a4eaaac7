apiVersion: apps/v1
kind: Deployment
metadata: {name: deadpan-work}
spec:
  replicas: 2  # Up to the number of partitions.
  selector:
    matchLabels: {app: deadpan-work}
  template:
    metadata:
      labels: {app: deadpan-work}
    spec:
      containers:
        - name: deadpan
          args: [work, --device, cpu]
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 3Gi}
