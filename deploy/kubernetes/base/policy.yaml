# Not generated, so its name stays the same and an edit restarts nothing.
apiVersion: v1
kind: ConfigMap
metadata: {name: deadpan-policy}
data:
  deadpan.toml: |
    [policy]
    mode = "shadow"
