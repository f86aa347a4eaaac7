apiVersion: apps/v1
kind: Deployment
metadata: {name: deadpan-serve}
spec:
  replicas: 1
  selector:
    matchLabels: {app: deadpan-serve}
  template:
    metadata:
      labels: {app: deadpan-serve}
    spec:
      containers:
        - name: deadpan
          args: [serve, --host, 0.0.0.0, --port, "8000", --device, cpu]
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 3Gi}
---
apiVersion: v1
kind: Service
metadata: {name: deadpan-serve}
spec:
  selector: {app: deadpan-serve}
  ports: [{name: http, port: 8000}]
