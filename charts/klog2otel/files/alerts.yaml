# Prometheus reads this file as it is, and the chart wraps it in a PrometheusRule.
groups:
  - name: klog2otel
    rules:
      - alert: Klog2otelDown
        expr: up{container="klog2otel"} == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "klog2otel on {{ $labels.instance }} does not answer."
      - alert: Klog2otelCannotSend
        expr: rate(klog2otel_retries_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "klog2otel on {{ $labels.instance }} keeps failing to send. Its /readyz says why."
      - alert: Klog2otelBehind
        # As much as one of the five files that a kubelet keeps by default.
        expr: klog2otel_behind_bytes > 10 * 1024 * 1024
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "klog2otel on {{ $labels.instance }} is far behind the logs, which may be deleted unread."
      - alert: Klog2otelLostLogs
        expr: increase(klog2otel_lost_files_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "A log on {{ $labels.instance }} was deleted before klog2otel had read it."
      - alert: Klog2otelSpansRejected
        expr: increase(klog2otel_spans_rejected_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "The receiver refuses spans from {{ $labels.instance }} for good."

  - name: klog2otel-control-plane
    rules:
      - alert: APIServerRequestsSlow
        # Seconds waited in each second: on average, more than one slow request is always waiting.
        expr: sum without (operation) (rate(klog2otel_slow_request_seconds_total[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Slow requests on {{ $labels.instance }} spend their time on: {{ $labels.cause }}."
      - alert: EtcdDiskSlow
        # etcd logs a sync only if it takes over a second.
        expr: increase(klog2otel_events_total{kind="slow-fdatasync"}[10m]) >= 3
        labels: { severity: warning }
        annotations:
          summary: "etcd on {{ $labels.instance }} has waited over a second for its disk several times."
      - alert: EtcdLeaderUnstable
        # An upgrade moves the leader once or twice.
        expr: sum without (kind) (increase(klog2otel_events_total{kind=~"leader-lost|leader-changed"}[15m])) >= 4
        labels: { severity: warning }
        annotations:
          summary: "etcd on {{ $labels.instance }} keeps losing its leader."
      - alert: EtcdOutOfSpace
        expr: increase(klog2otel_events_total{kind="database-space-exceeded"}[10m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "etcd on {{ $labels.instance }} has reached its quota, and refuses writes."
      - alert: AdmissionWebhookFailing
        expr: rate(klog2otel_events_total{kind=~"webhook-failed-open|webhook-failed-closed"}[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Calls to an admission webhook keep failing on {{ $labels.instance }}. The traces name it."
