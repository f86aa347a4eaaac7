apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # They would set DEADPAN_* variables of their own.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: deadpan
          image: deadpan
          envFrom:
            - configMapRef: {name: deadpan-settings}
            - secretRef: {name: deadpan}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: policy, mountPath: /etc/deadpan, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: home, mountPath: /home/deadpan}
      volumes:
        - {name: policy, configMap: {name: deadpan-policy}}
        - {name: tmp, emptyDir: {}}
        - {name: home, emptyDir: {}}
