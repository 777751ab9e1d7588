{{- if .Values.ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "footwatch.metadata" (list $ "web") | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote .Values.host }}]
      secretName: {{ quote .Values.ingress.tlsSecretName }}
  rules:
    - host: {{ quote .Values.host }}
      http:
        paths:
          {{- range $path, $name := include "footwatch.paths" . | fromYaml }}
          - path: {{ $path }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "footwatch.name" (list $ $name) }}
                port: {number: {{ $.Values.ports.http }}}
          {{- end }}
{{- end }}
