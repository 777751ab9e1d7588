apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "footwatch.metadata" (list $ "services") | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
