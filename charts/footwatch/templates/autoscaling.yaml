{{- $scaling := .Values.autoscaling }}
{{- if $scaling.enabled }}
{{- range $name, $_ := .Values.services }}
{{- $this := list $ $name }}
{{- $service := include "footwatch.service" $this | fromYaml }}
---
{{- if $scaling.kedaPrometheusUrl }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "footwatch.metadata" $this | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ include "footwatch.name" $this }}}
  minReplicaCount: {{ $service.replicas }}
  maxReplicaCount: {{ $service.maxReplicas }}
  triggers:
    - type: cpu
      metricType: Utilization
      metadata: {value: {{ quote $scaling.cpuPercent }}}
    {{- $thresholds := dict `topic!="fhir.media"` $scaling.lagPerReplica }}
    {{- if eq $name "wound" }}
    {{- $_ := set $thresholds `topic="fhir.media"` $scaling.photosPerReplica }}
    {{- end }}
    {{- range $topics, $threshold := $thresholds }}
    - type: prometheus
      metadata:
        serverAddress: {{ quote $scaling.kedaPrometheusUrl }}
        query: 'sum(footwatch_consumer_lag{namespace="{{ $.Release.Namespace }}",service="{{ $name }}",{{ $topics }}})'
        threshold: {{ int $threshold | quote }}
    {{- end }}
{{- else }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "footwatch.metadata" $this | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "footwatch.name" $this }}}
  minReplicas: {{ $service.replicas }}
  maxReplicas: {{ $service.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $scaling.cpuPercent }}}
{{- end }}
{{- end }}
{{- end }}
