apiVersion: apps/v1
kind: Deployment
metadata: {name: deadpan-work}
spec:
  replicas: 1
  strategy: {type: Recreate}  # The new pod may need the old one's GPU.
  template:
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: deadpan
          image: deadpan-cuda
          args: [work, --device, cuda]  # Without its GPU it stops, and DeadpanNoWorkerUp fires.
          env:
            - {name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}  # Where GKE mounts the driver.
          resources:
            limits: {nvidia.com/gpu: 1, memory: 8Gi}
