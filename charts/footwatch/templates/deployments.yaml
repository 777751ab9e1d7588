{{- $tokens := dict
  "gateway" (list "ingest_token")
  "care" (list "api_token" "action_token" "webhook_secret" "session_secret") }}
{{- $scheme := ternary "HTTPS" "HTTP" .Values.tls.https }}
{{- range $name, $_ := .Values.services }}
{{- $this := list $ $name }}
{{- $service := include "footwatch.service" $this | fromYaml }}
{{- $databaseSecret := $service.databaseSecretName | default $.Values.database.secretName }}

{{- $volumes := include "footwatch.connectionVolumes" $ | fromYaml }}
{{- $_ := set $volumes "tls" (dict "secret" (dict "secretName" $.Values.tls.secretName)) }}
{{- $_ := set $volumes "site" (dict "configMap" (dict "name" (include "footwatch.name" (list $ "site")))) }}
{{- if and $.Values.siteSecretName (eq $name "gateway") }}
{{- $_ := set $volumes "site-secrets" (dict "secret" (dict "secretName" $.Values.siteSecretName)) }}
{{- end }}

{{- $env := dict
  "FOOTWATCH_HOST" "0.0.0.0"
  "FOOTWATCH_PORT" $.Values.ports.http
  "FOOTWATCH_GRPC_PORT" $.Values.ports.grpc
  "FOOTWATCH_HEALTH_PORT" $.Values.ports.health
  "FOOTWATCH_PUBLIC_URL" (printf "https://%s" $.Values.host)
  "FOOTWATCH_SITE" "/etc/footwatch/site/site.yaml"
  "FOOTWATCH_TLS" "/etc/footwatch/tls"
  "FOOTWATCH_HTTPS" $.Values.tls.https
  "FOOTWATCH_BLOBS" ($.Values.blobs.url | default "/var/lib/footwatch/blobs")
  "FOOTWATCH_OTLP_URL" $.Values.tracing.url
  "FOOTWATCH_TRACE_SHARE" $.Values.tracing.share
  "AWS_ENDPOINT_URL" $.Values.blobs.endpoint
  "OMP_NUM_THREADS" 1 }}
{{- if eq $name "care" }}
{{- range $peer := without (keys $.Values.services) "care" }}
{{- $_ := set $env (printf "FOOTWATCH_PEERS__%s" (upper $peer)) (printf "%s:%v" (include "footwatch.name" (list $ $peer)) $.Values.ports.grpc) }}
{{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "footwatch.metadata" $this | nindent 2 }}
spec:
  {{- if not $.Values.autoscaling.enabled }}
  replicas: {{ $service.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "footwatch.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "footwatch.selector" $this | nindent 8 }}
      annotations:
        checksum/site: {{ list $.Values.site $.Values.siteFiles | toJson | sha256sum | quote }}
        {{- with $service.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "footwatch.pod" $ | nindent 6 }}
      serviceAccountName: {{ include "footwatch.name" (list $ "services") }}
      # The pause below, then 10 seconds for requests, 20 for the workers, and leaving Kafka.
      terminationGracePeriodSeconds: 60
      nodeSelector: {{ toJson $service.nodeSelector }}
      tolerations: {{ toJson $service.tolerations }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "footwatch.selector" $this | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ $name }}
          {{- include "footwatch.container" $ | nindent 10 }}
          command: [footwatch, serve, {{ $name }}]
          env:
            {{- include "footwatch.env" (concat (list $ $databaseSecret "grpc_token" "metrics_token") (get $tokens $name | default list)) | trim | nindent 12 }}
            {{- range $variable, $value := mergeOverwrite $env $service.env }}
            {{- if toString $value }}
            - {name: {{ $variable }}, value: {{ quote $value }}}
            {{- end }}
            {{- end }}
          {{- with append $service.envFromSecrets $.Values.blobs.secretName | compact }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          {{- end }}
          ports:
            {{- range $port, $number := $.Values.ports }}
            - {name: {{ $port }}, containerPort: {{ $number }}}
            {{- end }}
            {{- if eq $name "gateway" }}
            {{- range include "footwatch.mllp" $ | fromJsonArray }}
            - {name: mllp-{{ .port }}, containerPort: {{ .port }}}
            {{- end }}
            {{- end }}
          # A new pod must get its work done before it replaces an old one.
          startupProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 60
          # Not /readyz: while Kafka is away, the gateway still archives and care still serves.
          readinessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          # It fails once any consumer or other worker has been in one step for two minutes.
          livenessProbe:
            grpc: {port: {{ $.Values.ports.health }}}
            timeoutSeconds: 5
          lifecycle:
            # Until the Ingress has stopped sending to this pod.
            preStop: {sleep: {seconds: 5}}
          resources: {{ toJson $service.resources }}
          volumeMounts:
            {{- include "footwatch.mounts" $volumes | nindent 12 }}
            {{- if $.Values.blobs.claimName }}
            - {name: blobs, mountPath: /var/lib/footwatch/blobs}
            {{- end }}
      volumes:
        {{- include "footwatch.volumes" $volumes | nindent 8 }}
        {{- with $.Values.blobs.claimName }}
        - {name: blobs, persistentVolumeClaim: {claimName: {{ quote . }}}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "footwatch.metadata" $this | nindent 2 }}
  {{- if and $.Values.ingress.serviceAnnotations (has $name (include "footwatch.paths" $ | fromYaml | values)) }}
  annotations: {{ toJson $.Values.ingress.serviceAnnotations }}
  {{- end }}
spec:
  selector:
    {{- include "footwatch.selector" $this | nindent 4 }}
  ports:
    - {name: {{ lower $scheme }}, port: {{ $.Values.ports.http }}, targetPort: http, appProtocol: {{ lower $scheme }}}
    - {name: grpc, port: {{ $.Values.ports.grpc }}, targetPort: grpc, appProtocol: tls}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "footwatch.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "footwatch.selector" $this | nindent 6 }}
{{- end }}
