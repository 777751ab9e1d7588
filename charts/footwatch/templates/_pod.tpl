{{/* What the six services and the migration Job share. */}}

{{- define "footwatch.pod" -}}
automountServiceAccountToken: false
# A Service named footwatch would otherwise set FOOTWATCH_PORT.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "footwatch.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/*
Takes (list $ DATABASE_SECRET "token" ...): the Secret with the container's database URL, and then
the keys of secretName that it needs.
*/}}
{{- define "footwatch.env" -}}
{{- $values := (first .).Values }}
{{- $kafka := $values.kafka }}
{{- $env := dict
  "HOME" "/tmp"
  "FOOTWATCH_DATA" "/tmp/footwatch"
  "FOOTWATCH_KAFKA" $kafka.bootstrap
  "FOOTWATCH_KAFKA_PREFIX" $kafka.prefix
  "FOOTWATCH_KAFKA_PARTITIONS" $kafka.partitions
  "FOOTWATCH_KAFKA_REPLICATION" $kafka.replication
  "FOOTWATCH_KAFKA_RETENTION_DAYS" $kafka.retentionDays
  "FOOTWATCH_KAFKA_TLS" $kafka.tls
  "FOOTWATCH_KAFKA_CA" (and $kafka.caSecretName "/etc/footwatch/kafka-ca/ca.crt")
  "FOOTWATCH_KAFKA_CERTIFICATE" (and $kafka.clientSecretName "/etc/footwatch/kafka-client/tls.crt")
  "FOOTWATCH_KAFKA_KEY" (and $kafka.clientSecretName "/etc/footwatch/kafka-client/tls.key")
  "FOOTWATCH_KAFKA_SASL" (and $kafka.sasl.user $kafka.sasl.mechanism)
  "FOOTWATCH_KAFKA_USER" $kafka.sasl.user
  "PGSSLMODE" $values.database.sslMode
  "PGSSLROOTCERT" (and $values.database.caSecretName "/etc/footwatch/database-ca/ca.crt") }}
{{- range $name, $value := $env }}
{{- if $value }}
- {name: {{ $name }}, value: {{ quote $value }}}
{{- end }}
{{- end }}
{{- $secrets := dict "DATABASE_URL" (list (index . 1) $values.database.key) }}
{{- if $kafka.sasl.user }}
{{- $_ := set $secrets "KAFKA_PASSWORD" (list $kafka.sasl.secretName "password") }}
{{- end }}
{{- range rest (rest .) }}
{{- $_ := set $secrets (upper .) (list $values.secretName .) }}
{{- end }}
{{- range $name, $from := $secrets }}
- name: FOOTWATCH_{{ $name }}
  valueFrom: {secretKeyRef: {name: {{ first $from | quote }}, key: {{ last $from | quote }}{{ if eq $name "ACTION_TOKEN" }}, optional: true{{ end }}}}
{{- end }}
{{- end }}

{{/* Volumes by name. Each is mounted at /etc/footwatch/NAME. */}}
{{- define "footwatch.connectionVolumes" -}}
{{- /* An operator's CA Secret may hold the CA's key too, which no pod gets. */}}
{{- range $name, $secret := dict "kafka-ca" .Values.kafka.caSecretName "database-ca" .Values.database.caSecretName }}
{{- if $secret }}
{{ $name }}:
  secret: {secretName: {{ quote $secret }}, items: [{key: ca.crt, path: ca.crt}]}
{{- end }}
{{- end }}
{{- with .Values.kafka.clientSecretName }}
kafka-client:
  secret: {secretName: {{ quote . }}}
{{- end }}
{{- end }}

{{- define "footwatch.mounts" -}}
- {name: tmp, mountPath: /tmp}
{{- range $name, $_ := . }}
- {name: {{ $name }}, mountPath: /etc/footwatch/{{ $name }}, readOnly: true}
{{- end }}
{{- end }}

{{- define "footwatch.volumes" -}}
- {name: tmp, emptyDir: {}}
{{- range $name, $volume := . }}
- {{ merge (dict "name" $name) $volume | toJson }}
{{- end }}
{{- end }}
