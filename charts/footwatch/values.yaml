# No secret goes in this file: each is named by the Secret that holds it.
# examples/values.yaml is a complete one, for Strimzi and CloudNativePG.

image:
  # Required. Build it from deploy/Dockerfile.
  repository: ""
  # The chart's appVersion, if empty.
  tag: ""
  pullSecrets: []

# Required. The host name by which people and the EHR reach Footwatch, over HTTPS.
host: ""

# Holds ingest_token, api_token, metrics_token, grpc_token, webhook_secret and session_secret.
# With an action_token too, a pager system can act on alerts.
secretName: footwatch

# The site file. Quote codes that look like numbers. A source's hl7v2.ports become MLLP ports.
site: {}
# More files that the site file names, such as code_files: file name to content.
siteFiles: {}
# For the gateway: keys and certificates that the site file names, as ../site-secrets/FILE.
siteSecretName: ""

tls:
  # Holds tls.crt, tls.key and ca.crt. Whoever holds a certificate from that CA can connect.
  secretName: footwatch-tls
  # With a cert-manager issuer here, such as {kind: Issuer, name: internal}, the chart asks for it.
  issuerRef: {}
  # HTTPS on the pods' HTTP port too, so that the hop from the Ingress is encrypted.
  https: true

# Where a mesh encrypts: permits kafka.tls=false, tls.https=false, an http:// S3 endpoint, and
# a database.sslMode that does not verify.
allowUnencrypted: false

kafka:
  # Required. host:port, with commas between several.
  bootstrap: ""
  prefix: footwatch.
  partitions: 6
  replication: 3
  retentionDays: 7
  tls: true
  # Holds ca.crt. If empty, the system's authorities are trusted.
  caSecretName: ""
  # Holds tls.crt and tls.key, for brokers that ask for a client certificate.
  clientSecretName: ""
  sasl:
    mechanism: SCRAM-SHA-512
    # If empty, SASL is not used.
    user: ""
    # Holds password.
    secretName: ""

database:
  # Required. Holds the postgresql:// URL of the database's owner. The migration Job uses it, and
  # so does each service that has no databaseSecretName.
  secretName: ""
  key: uri
  sslMode: verify-full
  # Holds ca.crt. Required with verify-full and verify-ca.
  caSecretName: ""

# Photos, a site's models and the list of erasures. Give either url or claimName.
blobs:
  # s3://bucket/folder
  url: ""
  endpoint: ""
  # Holds AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Leave it empty for workload identity.
  secretName: ""
  # A ReadWriteMany volume.
  claimName: ""

ports:
  http: 8080
  grpc: 9090
  health: 9091

serviceAccount:
  annotations: {}

# What each entry under `services` starts from.
defaults:
  replicas: 2
  maxReplicas: 6
  # docs/deployment.md gives the measured use. The limits leave room for `kubectl exec` commands.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  # Holds the URL of the service's own role, under database.key. See examples/database-roles.sql.
  databaseSecretName: ""
  env: {}
  # Secrets whose keys become variables: those that the site file names with *_env.
  envFromSecrets: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

services:
  gateway:
    resources:
      # It holds up to 256 MB of requests at once, and parses them.
      limits: {memory: 1536Mi}
  risk: {}
  survival: {}
  healing: {}
  wound:
    resources:
      requests: {cpu: 500m, memory: 512Mi}
      limits: {memory: 2Gi}
  care: {}

autoscaling:
  enabled: true
  cpuPercent: 200
  # With a Prometheus that scrapes Footwatch here, KEDA also scales on lag.
  kedaPrometheusUrl: ""
  lagPerReplica: 5000
  photosPerReplica: 20

# A plain Ingress, for any controller.
ingress:
  enabled: true
  className: ""
  # The certificate for `host`.
  tlsSecretName: footwatch-ingress
  annotations: {}
  # For the gateway's and care's Services, where some controllers read how to reach the pods.
  serviceAnnotations: {}

# The same routes for the Gateway API, 1.4 or later. Turn `ingress` off if you use it.
httpRoute:
  enabled: false
  # An HTTPS listener that has the certificate for `host`, such as
  # [{name: hospital, namespace: gateways, sectionName: https}].
  parentRefs: []
  # Holds the ca.crt of tls.secretName. Required with tls.https.
  caConfigMapName: ""

mllp:
  serviceType: LoadBalancer
  annotations: {}

# Everything that is not listed is denied.
networkPolicy:
  enabled: true
  # Lists of NetworkPolicy peers.
  from:
    # To the gateway's and care's HTTP: the Ingress controller, or the Gateway's pods.
    ingress: []
    # To every HTTP port: Prometheus.
    monitoring: []
    # To every gRPC port: the hospital's own programs.
    grpc: []
  # Lists of NetworkPolicy egress rules.
  to:
    dns:
      - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    kafka: []
    database: []
    blobs: []
    tracing: []
    # From the gateway, wound and care: FHIR servers, attachment hosts, a source's own Kafka.
    ehr: []
    # From care: webhooks, mail and pagers, and the sign-in provider.
    notifications: []

monitoring:
  # A PodMonitor and a PrometheusRule, for the Prometheus Operator.
  prometheusOperator: false
  labels: {}
  # A ConfigMap that Grafana's sidecar loads.
  dashboards: true

tracing:
  # An OTLP/HTTP collector, such as http://collector.monitoring:4318.
  url: ""
  share: 1
