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
          args: [work, --device, auto]  # Without its GPU it goes on, and an alert says so.
          resources:
            limits: {nvidia.com/gpu: 1, memory: 8Gi}
