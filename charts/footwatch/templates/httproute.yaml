{{- if (.Values.httpRoute).enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "footwatch.metadata" (list $ "web") | nindent 2 }}
spec:
  parentRefs: {{ toJson .Values.httpRoute.parentRefs }}
  hostnames: [{{ quote .Values.host }}]
  rules:
    {{- range $path, $name := include "footwatch.paths" . | fromYaml }}
    - matches: [{path: {type: PathPrefix, value: {{ $path }}}}]
      backendRefs:
        - name: {{ include "footwatch.name" (list $ $name) }}
          port: {{ $.Values.ports.http }}
    {{- end }}
{{- if .Values.tls.https }}
{{- range $name := include "footwatch.paths" . | fromYaml | values | uniq | sortAlpha }}
{{- $service := include "footwatch.name" (list $ $name) }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata:
  {{- include "footwatch.metadata" (list $ $name) | nindent 2 }}
spec:
  targetRefs: [{group: "", kind: Service, name: {{ $service }}, sectionName: https}]
  validation:
    hostname: {{ $service }}
    caCertificateRefs: [{group: "", kind: ConfigMap, name: {{ quote $.Values.httpRoute.caConfigMapName }}}]
{{- end }}
{{- end }}
{{- end }}
