# Footwatch beside the Strimzi and CloudNativePG clusters of this folder, in one namespace,
# and behind Traefik 3.
image:
  repository: registry.hospital.example/footwatch
host: footwatch.hospital.example

tls:
  issuerRef: {kind: Issuer, name: footwatch-ca}

kafka:
  bootstrap: events-kafka-bootstrap:9093
  caSecretName: events-cluster-ca-cert
  sasl: {user: footwatch-kafka, secretName: footwatch-kafka}

database:
  secretName: records-app
  caSecretName: records-ca

blobs:
  url: s3://footwatch/photos
  endpoint: https://s3.hospital.example
  secretName: footwatch-s3

site:
  timezone: America/Chicago
  sources:
    ehr:
      hl7v2: {ports: [2575], senders: [192.0.2.16/28]}
  care:
    teams:
      podiatry: {webhook: "https://pager.hospital.example/footwatch"}

ingress:
  className: traefik
  annotations:
    traefik.ingress.kubernetes.io/router.entrypoints: websecure
    traefik.ingress.kubernetes.io/router.tls: "true"
    # Paths hold patients' ids.
    traefik.ingress.kubernetes.io/router.observability.accesslogs: "false"
    traefik.ingress.kubernetes.io/router.observability.tracing: "false"
  serviceAnnotations:
    traefik.ingress.kubernetes.io/service.serverstransport: footwatch-pods@kubernetescrd

monitoring:
  prometheusOperator: true

networkPolicy:
  from:
    ingress:
      - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: traefik}}
    monitoring:
      - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  to:
    kafka:
      - to: [{podSelector: {matchLabels: {strimzi.io/cluster: events}}}]
        ports: [{port: 9093}]
    database:
      - to: [{podSelector: {matchLabels: {cnpg.io/cluster: records}}}]
        ports: [{port: 5432}]
    blobs:
      - to: [{ipBlock: {cidr: 192.0.2.40/32}}]
        ports: [{port: 443}]
    notifications:
      - to: [{ipBlock: {cidr: 192.0.2.50/32}}]
        ports: [{port: 443}]
