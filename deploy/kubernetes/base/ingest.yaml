apiVersion: apps/v1
kind: Deployment
metadata: {name: deadpan-ingest}
spec:
  replicas: 1  # A second would spend the same quota on the same comments.
  selector:
    matchLabels: {app: deadpan-ingest}
  template:
    metadata:
      labels: {app: deadpan-ingest}
    spec:
      containers:
        - name: deadpan
          args: [ingest, --subreddit, $(SUBREDDITS)]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
