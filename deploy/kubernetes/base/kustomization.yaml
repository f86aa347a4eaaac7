# See docs/operations.md#deployment. Kafka, Postgres and the Secret named deadpan are yours to provide.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [migrate.yaml, ingest.yaml, work.yaml, serve.yaml, policy.yaml]

images:
  - {name: deadpan, newName: deadpan, newTag: latest}

configMapGenerator:
  - name: deadpan-settings
    literals:
      - DEADPAN_KAFKA_BROKERS=kafka:9092
      - DEADPAN_CONFIG=/etc/deadpan/deadpan.toml
      - DEADPAN_ERASURE_LOG=/var/lib/deadpan/erasures.log
      - SUBREDDITS=boardgames

patches:
  - path: every-pod.yaml
    target: {kind: Deployment|Job}
  - path: every-service.yaml
    target: {kind: Deployment}
