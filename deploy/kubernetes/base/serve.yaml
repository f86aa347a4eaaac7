apiVersion: apps/v1
kind: Deployment
metadata: {name: deadpan-serve}
spec:
  replicas: 1
  strategy: {type: Recreate}  # One pod at a time holds the volume.
  selector:
    matchLabels: {app: deadpan-serve}
  template:
    metadata:
      labels: {app: deadpan-serve}
    spec:
      securityContext: {fsGroup: 10001}
      volumes:
        - {name: erasures, persistentVolumeClaim: {claimName: deadpan-erasures}}
      containers:
        - name: deadpan
          args: [serve, --host, 0.0.0.0, --port, "8000", --device, cpu]
          volumeMounts:
            - {name: erasures, mountPath: /var/lib/deadpan}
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
---
# The log of erasures, which must outlast the database. Run forget in serve's pod.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: deadpan-erasures}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
