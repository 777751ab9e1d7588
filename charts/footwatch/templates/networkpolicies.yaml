{{- if .Values.networkPolicy.enabled }}
{{- $from := .Values.networkPolicy.from }}
{{- $to := .Values.networkPolicy.to }}
{{- $care := dict "podSelector" (dict "matchLabels" (include "footwatch.selector" (list $ "care") | fromYaml)) }}
{{- $ownEgress := dict "gateway" $to.ehr "wound" $to.ehr "care" (concat $to.ehr $to.notifications) }}
{{- range $name, $_ := .Values.services }}
{{- $this := list $ $name }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "footwatch.metadata" $this | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "footwatch.selector" $this | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- /* A rule with no peers would admit everyone, so each is left out when it has none. */}}
    {{- with concat $from.monitoring (ternary $from.ingress list (has $name (list "gateway" "care"))) }}
    - from: {{ toJson . }}
      ports: [{port: {{ $.Values.ports.http }}}]
    {{- end }}
    {{- with concat $from.grpc (ternary list (list $care) (eq $name "care")) }}
    - from: {{ toJson . }}
      ports: [{port: {{ $.Values.ports.grpc }}}]
    {{- end }}
    {{- if eq $name "gateway" }}
    {{- range include "footwatch.mllp" $ | fromJsonArray }}
    - from:
        {{- range .senders }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
      ports: [{port: {{ .port }}}]
    {{- end }}
    {{- end }}
  egress:
    {{- range concat $to.dns $to.kafka $to.database $to.blobs $to.tracing (get $ownEgress $name | default list) }}
    - {{ toJson . }}
    {{- end }}
    {{- if eq $name "care" }}
    - to:
        {{- range without (keys $.Values.services | sortAlpha) "care" }}
        - podSelector:
            matchLabels:
              {{- include "footwatch.selector" (list $ .) | nindent 14 }}
        {{- end }}
      ports: [{port: {{ $.Values.ports.grpc }}}]
    {{- end }}
{{- end }}
{{- end }}
