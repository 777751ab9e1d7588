{{- with include "footwatch.mllp" . | fromJsonArray }}
apiVersion: v1
kind: Service
metadata:
  {{- include "footwatch.metadata" (list $ "mllp") | nindent 2 }}
  annotations: {{ toJson $.Values.mllp.annotations }}
spec:
  type: {{ $.Values.mllp.serviceType }}
  {{- if ne $.Values.mllp.serviceType "ClusterIP" }}
  # The sender's address is its credential, so it must reach the pod unchanged.
  externalTrafficPolicy: Local
  {{- end }}
  selector:
    {{- include "footwatch.selector" (list $ "gateway") | nindent 4 }}
  ports:
    {{- range . }}
    - {name: mllp-{{ .port }}, port: {{ .port }}}
    {{- end }}
{{- end }}
