{{- $this := list $ "migrate" }}
{{- $volumes := include "footwatch.connectionVolumes" $ | fromYaml }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "footwatch.metadata" $this | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    # It stays until the next run, so that the log of a failure can be read.
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 3
  template:
    metadata:
      labels:
        {{- include "footwatch.selector" $this | nindent 8 }}
    spec:
      {{- include "footwatch.pod" $ | nindent 6 }}
      restartPolicy: Never
      nodeSelector: {{ toJson .Values.defaults.nodeSelector }}
      tolerations: {{ toJson .Values.defaults.tolerations }}
      containers:
        - name: migrate
          {{- include "footwatch.container" $ | nindent 10 }}
          command: [footwatch, migrate]
          env:
            {{- /* No service gets all of these tokens, so it is here that they must differ. */}}
            {{- include "footwatch.env" (list $ .Values.database.secretName "ingest_token" "api_token" "action_token") | trim | nindent 12 }}
          resources: {{ toJson .Values.defaults.resources }}
          volumeMounts:
            {{- include "footwatch.mounts" $volumes | nindent 12 }}
      volumes:
        {{- include "footwatch.volumes" $volumes | nindent 8 }}
{{- if .Values.networkPolicy.enabled }}
{{- $to := .Values.networkPolicy.to }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "footwatch.metadata" $this | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  podSelector:
    matchLabels:
      {{- include "footwatch.selector" $this | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress: {{ concat $to.dns $to.kafka $to.database | toJson }}
{{- end }}
