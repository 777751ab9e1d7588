{{- if .Values.monitoring.prometheusOperator }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "footwatch.name" (list $ "services") }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: footwatch
      app.kubernetes.io/instance: {{ quote .Release.Name }}
  podMetricsEndpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: {{ quote .Values.secretName }}, key: metrics_token}
      {{- if .Values.tls.https }}
      scheme: https
      tlsConfig:
        serverName: {{ include "footwatch.name" (list $ "gateway") }}
        ca:
          secret: {name: {{ quote .Values.tls.secretName }}, key: ca.crt}
      {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "footwatch.name" (list $ "rules") }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  {{- .Files.Get "files/rules.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboards }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "footwatch.metadata" (list $ "dashboards") | nindent 2 }}
    grafana_dashboard: "1"
data:
  {{- (.Files.Glob "files/dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
