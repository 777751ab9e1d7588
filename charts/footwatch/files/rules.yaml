# Each alert has an entry of its name in docs/runbook.md.
groups:
  - name: footwatch-flow
    rules:
      - alert: FootwatchServiceDown
        # Each service reports its dead letters from its consume loop.
        expr: |
          group by (namespace, service) (max_over_time(footwatch_dead_letters[1d]))
          unless group by (namespace, service) (footwatch_dead_letters)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.service }} is running, so alerts may be missed.
      - alert: FootwatchNotScraped
        expr: absent(up{job="footwatch"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus reaches no Footwatch process.
      - alert: FootwatchCanaryStalled
        expr: abs(time() - max by (namespace, service) (footwatch_canary_timestamp_seconds)) > 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The canary is not getting from the gateway through {{ $labels.service }} to care.
      - alert: FootwatchAlertsUndelivered
        expr: max by (namespace) (footwatch_undelivered) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} deliveries have not reached a care team or the EHR."
      - alert: FootwatchAlertsSlow
        expr: |
          histogram_quantile(0.95,
            sum by (namespace, le, stage) (rate(footwatch_event_to_alert_seconds_bucket[30m]))
          ) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Alerts are {{ $labels.stage }} more than a minute after their event.
      - alert: FootwatchWorkerFailing
        expr: sum by (namespace, worker) (rate(footwatch_worker_faults_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.worker }} keeps failing, and its work is waiting."
      - alert: FootwatchConsumerLag
        expr: |
          sum by (namespace, service, topic) (footwatch_consumer_lag{topic!="fhir.backfill"}) > 1000
          or sum by (namespace, service, topic) (footwatch_consumer_lag{topic="fhir.media"}) > 50
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} is {{ $value }} messages behind on {{ $labels.topic }}."
      - alert: FootwatchRereadingStalled
        expr: |
          max by (namespace) (footwatch_rereading_events_left) > 0
          and max by (namespace) (changes(footwatch_rereading_events_left[15m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The archive is not being read again, and {{ $value }} events are left.
      - alert: FootwatchDeadLetters
        expr: max by (namespace, service) (footwatch_dead_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} holds {{ $value }} dead letters."
      - alert: FootwatchDeadLetterFlood
        expr: max by (namespace, service) (delta(footwatch_dead_letters[15m])) > 100
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} is setting aside much of what it is sent."
      - alert: FootwatchEventsRefused
        expr: |
          sum by (namespace, source) (rate(footwatch_events_received_total{outcome="refused"}[15m]))
          / sum by (namespace, source) (rate(footwatch_events_received_total[15m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the events from {{ $labels.source }} are refused.
      - alert: FootwatchOtherServer
        expr: |
          sum by (namespace, source) (
            increase(footwatch_events_received_total{outcome="other_server"}[1h])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: Events from {{ $labels.source }} name patients on another server, and are set aside.
      - alert: FootwatchSourceSilent
        expr: |
          time() - max by (namespace, source) (footwatch_source_last_event_timestamp_seconds)
          > 6 * 3600
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }} has sent nothing for six hours."
      - alert: FootwatchGrpcErrors
        expr: |
          sum by (namespace, method) (
            rate(footwatch_grpc_calls_total{code!~"OK|NOT_FOUND|INVALID_ARGUMENT"}[5m])
          ) > 0
          or sum by (namespace, peer) (rate(footwatch_grpc_unanswered_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls to {{ $labels.method }}{{ $labels.peer }} keep failing.
      - alert: FootwatchCertificateExpiring
        expr: min by (namespace) (footwatch_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: A running pod's certificate ends within two weeks.

  - name: footwatch-models
    interval: 5m
    rules:
      - alert: FootwatchModelVersionsDiffer
        expr: |
          count by (namespace, service) (
            group by (namespace, service, version) (footwatch_model_info == 1)
          ) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Replicas of {{ $labels.service }} use different models.
      - alert: FootwatchInputMissing
        # The day's share of charts with the input, against half of last week's.
        expr: |
          (
            sum by (namespace, service, input) (increase(footwatch_inputs_present_total[7d] offset 1d))
            / on (namespace, service) group_left
            sum by (namespace, service) (increase(footwatch_charts_assessed_total[7d] offset 1d))
            > 0.1
          ) / 2
          > (
            sum by (namespace, service, input) (increase(footwatch_inputs_present_total[1d]))
            / on (namespace, service) group_left
            sum by (namespace, service) (increase(footwatch_charts_assessed_total[1d]))
            or 0 * sum by (namespace, service, input) (increase(footwatch_inputs_present_total[8d]))
          )
          and on (namespace, service)
          sum by (namespace, service) (increase(footwatch_charts_assessed_total[1d])) > 100
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} finds {{ $labels.input }} in half as many charts as last week."
      - alert: FootwatchScoreDrift
        expr: |
          abs(
            (
              sum by (namespace, service, score) (increase(footwatch_scores_summed_total[1d]))
              / (sum by (namespace, service, score) (increase(footwatch_scores_given_total[1d])) > 100)
            ) / (
              sum by (namespace, service, score) (increase(footwatch_scores_summed_total[7d] offset 1d))
              / sum by (namespace, service, score) (increase(footwatch_scores_given_total[7d] offset 1d))
            ) - 1
          ) > 0.25
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The mean {{ $labels.score }} has moved by over a quarter since last week.
