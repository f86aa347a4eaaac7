apiVersion: batch/v1
kind: Job
metadata: {name: deadpan-migrate}
spec:
  ttlSecondsAfterFinished: 300  # A Job can't be changed, so it must be gone by the next apply.
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: deadpan
          args: [migrate]
