{{- /* What values.schema.json cannot say: settings that are wrong only together. */}}
{{- $v := .Values }}
{{- if eq (empty $v.blobs.url) (empty $v.blobs.claimName) }}
{{- fail "give one of blobs.url (S3) and blobs.claimName (a shared volume): every pod must see the same photos" }}
{{- end }}
{{- if and (hasPrefix "verify" $v.database.sslMode) (not $v.database.caSecretName) }}
{{- fail "database.caSecretName is needed to verify the database's certificate" }}
{{- end }}
{{- if ne (empty $v.kafka.sasl.user) (empty $v.kafka.sasl.secretName) }}
{{- fail "give kafka.sasl.user and kafka.sasl.secretName together" }}
{{- end }}
{{- if and (not $v.kafka.tls) (or $v.kafka.sasl.user $v.kafka.caSecretName $v.kafka.clientSecretName) }}
{{- fail "a Kafka password or certificate needs kafka.tls" }}
{{- end }}
{{- if and ($v.httpRoute).enabled (not $v.httpRoute.parentRefs) }}
{{- fail "httpRoute.parentRefs must name a Gateway" }}
{{- end }}
{{- if and ($v.httpRoute).enabled $v.tls.https (not $v.httpRoute.caConfigMapName) }}
{{- fail "httpRoute.caConfigMapName is needed for the Gateway to verify the pods' certificate" }}
{{- end }}
{{- range $name, $_ := $v.services }}
{{- $service := include "footwatch.service" (list $ $name) | fromYaml }}
{{- if and $v.autoscaling.enabled (gt (int $service.replicas) (int $service.maxReplicas)) }}
{{- fail (printf "services.%s: replicas is more than maxReplicas" $name) }}
{{- end }}
{{- end }}
{{- range include "footwatch.mllp" . | fromJsonArray }}
{{- if not .senders }}
{{- fail (printf "MLLP port %v has no hl7v2.senders in site, so it would refuse every message" .port) }}
{{- end }}
{{- end }}

{{- if $v.networkPolicy.enabled }}
{{- $reads := false }}
{{- range $v.site.sources }}
{{- $reads = or $reads .fhir .kafka .attachment_hosts }}
{{- end }}
{{- $care := $v.site.care | default dict }}
{{- $careEnv := (include "footwatch.service" (list $ "care") | fromYaml).env }}
{{- $needed := dict
  "to" (dict
    "kafka" true
    "database" true
    "blobs" $v.blobs.url
    "tracing" $v.tracing.url
    "ehr" (or $reads $care.launch $care.cds)
    "notifications" (or $care.teams $care.sign_in $careEnv.FOOTWATCH_WEBHOOK_URL))
  "from" (dict
    "ingress" (or $v.ingress.enabled ($v.httpRoute).enabled)
    "monitoring" $v.monitoring.prometheusOperator) }}
{{- range $direction, $flows := $needed }}
{{- range $flow, $inUse := $flows }}
{{- if and $inUse (not (dig $direction $flow list $v.networkPolicy)) }}
{{- fail (printf "networkPolicy.%s.%s is empty, which would block a connection that these values need" $direction $flow) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
