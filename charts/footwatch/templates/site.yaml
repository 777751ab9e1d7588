apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "footwatch.metadata" (list $ "site") | nindent 2 }}
data:
  {{- merge (dict "site.yaml" (toYaml .Values.site)) .Values.siteFiles | toYaml | nindent 2 }}
