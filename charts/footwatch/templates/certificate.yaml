{{- with .Values.tls.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "footwatch.metadata" (list $ "services") | nindent 2 }}
spec:
  secretName: {{ quote $.Values.tls.secretName }}
  issuerRef: {{ toJson . }}
  # A pod loads it when it starts, so this leaves four months in which to restart.
  duration: 8760h
  renewBefore: 2920h
  usages: [digital signature, key encipherment, server auth, client auth]
  dnsNames:
    {{- range $name, $_ := $.Values.services }}
    - {{ include "footwatch.name" (list $ $name) }}
    - {{ include "footwatch.name" (list $ $name) }}.{{ $.Release.Namespace }}.svc
    {{- end }}
{{- end }}
