{{/* These take (list $ "service"). */}}
{{- define "footwatch.name" -}}
{{ (first .).Release.Name }}-{{ last . }}
{{- end }}

{{- define "footwatch.selector" -}}
app.kubernetes.io/name: footwatch
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "footwatch.metadata" -}}
name: {{ include "footwatch.name" . }}
labels:
  {{- include "footwatch.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end }}

{{/* A service's values, over the defaults. */}}
{{- define "footwatch.service" -}}
{{- $values := (first .).Values }}
{{- mergeOverwrite (deepCopy $values.defaults) (get $values.services (last .)) | toYaml }}
{{- end }}

{{/* The MLLP ports in the site file, each with the addresses that may send to it. */}}
{{- define "footwatch.mllp" -}}
{{- $ports := list }}
{{- range $source := .Values.site.sources }}
{{- range $port := dig "hl7v2" "ports" list $source }}
{{- $senders := list }}
{{- range $source.hl7v2.senders }}
{{- $senders = append $senders (ternary . (printf "%s/%s" . (ternary "128" "32" (contains ":" .))) (contains "/" .)) }}
{{- end }}
{{- $ports = append $ports (dict "port" (int $port) "senders" $senders) }}
{{- end }}
{{- end }}
{{- toJson $ports }}
{{- end }}

{{- /* The service that answers each path from outside. */}}
{{- define "footwatch.paths" -}}
{/fhir: gateway, /hl7v2: gateway, /: care}
{{- end }}
