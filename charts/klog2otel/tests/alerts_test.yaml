# promtool test rules alerts_test.yaml
#
# In each test, cp-1 has the trouble. cp-2 has something close to it, and must not alert.
rule_files: [../files/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: 'up{instance="cp-1", container="klog2otel"}'
        values: 1 0x20
      - series: 'up{instance="cp-2", container="other"}'
        values: 0x21
    alert_rule_test:
      - { alertname: Klog2otelDown, eval_time: 5m, exp_alerts: [] }
      - alertname: Klog2otelDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp-1, container: klog2otel }
            exp_annotations:
              summary: "klog2otel on cp-1 does not answer."

  - interval: 1m
    input_series:
      - series: 'klog2otel_retries_total{instance="cp-1"}'
        values: 0+2x30
      - series: 'klog2otel_retries_total{instance="cp-2"}'
        values: 0+2x5 10x25
    alert_rule_test:
      - { alertname: Klog2otelCannotSend, eval_time: 10m, exp_alerts: [] }
      - alertname: Klog2otelCannotSend
        eval_time: 18m
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp-1 }
            exp_annotations:
              summary: "klog2otel on cp-1 keeps failing to send. Its /readyz says why."

  - interval: 1m
    input_series:
      - series: 'klog2otel_behind_bytes{instance="cp-1"}'
        values: 20000000x20
      - series: 'klog2otel_behind_bytes{instance="cp-2"}'
        values: 20000000x5 4000x15
    alert_rule_test:
      - { alertname: Klog2otelBehind, eval_time: 5m, exp_alerts: [] }
      - alertname: Klog2otelBehind
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp-1 }
            exp_annotations:
              summary: "klog2otel on cp-1 is far behind the logs, which may be deleted unread."

  - interval: 1m
    input_series:
      - series: 'klog2otel_lost_files_total{instance="cp-1"}'
        values: 0x5 1x15
      - series: 'klog2otel_lost_files_total{instance="cp-2"}'
        values: 3x5 0x15 # it has restarted
    alert_rule_test:
      - { alertname: Klog2otelLostLogs, eval_time: 4m, exp_alerts: [] }
      - alertname: Klog2otelLostLogs
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp-1 }
            exp_annotations:
              summary: "A log on cp-1 was deleted before klog2otel had read it."

  - interval: 1m
    input_series:
      - series: 'klog2otel_spans_rejected_total{instance="cp-1"}'
        values: 0x5 40x15
      - series: 'klog2otel_spans_rejected_total{instance="cp-2"}'
        values: 40x21
    alert_rule_test:
      - { alertname: Klog2otelSpansRejected, eval_time: 4m, exp_alerts: [] }
      - alertname: Klog2otelSpansRejected
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp-1 }
            exp_annotations:
              summary: "The receiver refuses spans from cp-1 for good."

  - interval: 1m
    input_series:
      - series: 'klog2otel_slow_request_seconds_total{instance="cp-1", cause="etcd", operation="Get pods"}'
        values: 0+40x30
      - series: 'klog2otel_slow_request_seconds_total{instance="cp-1", cause="etcd", operation="List pods"}'
        values: 0+40x30
      - series: 'klog2otel_slow_request_seconds_total{instance="cp-2", cause="etcd", operation="Get pods"}'
        values: 0+40x30
      - series: 'klog2otel_slow_request_seconds_total{instance="cp-2", cause="webhook", operation="Get pods"}'
        values: 0+40x30
    alert_rule_test:
      - { alertname: APIServerRequestsSlow, eval_time: 8m, exp_alerts: [] }
      - alertname: APIServerRequestsSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp-1, cause: etcd }
            exp_annotations:
              summary: "Slow requests on cp-1 spend their time on: etcd."

  - interval: 1m
    input_series:
      - series: 'klog2otel_events_total{instance="cp-1", kind="slow-fdatasync"}'
        values: 0+1x10
      - series: 'klog2otel_events_total{instance="cp-2", kind="slow-fdatasync"}'
        values: 0x4 1x5
    alert_rule_test:
      - alertname: EtcdDiskSlow
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp-1, kind: slow-fdatasync }
            exp_annotations:
              summary: "etcd on cp-1 has waited over a second for its disk several times."

  - interval: 1m
    input_series:
      - series: 'klog2otel_events_total{instance="cp-1", kind="leader-lost"}'
        values: 0x4 1 2 3x10
      - series: 'klog2otel_events_total{instance="cp-1", kind="leader-changed"}'
        values: 0x4 1 2x11
      - series: 'klog2otel_events_total{instance="cp-2", kind="leader-lost"}'
        values: 0x4 1 2x11
    alert_rule_test:
      - alertname: EtcdLeaderUnstable
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp-1 }
            exp_annotations:
              summary: "etcd on cp-1 keeps losing its leader."

  - interval: 1m
    input_series:
      - series: 'klog2otel_events_total{instance="cp-1", kind="database-space-exceeded"}'
        values: 0x4 1x6
      - series: 'klog2otel_events_total{instance="cp-2", kind="database-space-exceeded"}'
        values: 9x11
    alert_rule_test:
      - { alertname: EtcdOutOfSpace, eval_time: 3m, exp_alerts: [] }
      - alertname: EtcdOutOfSpace
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, instance: cp-1, kind: database-space-exceeded }
            exp_annotations:
              summary: "etcd on cp-1 has reached its quota, and refuses writes."

  - interval: 1m
    input_series:
      - series: 'klog2otel_events_total{instance="cp-1", kind="webhook-failed-open"}'
        values: 0+3x20
      - series: 'klog2otel_events_total{instance="cp-2", kind="webhook-failed-closed"}'
        values: 0 50x19
    alert_rule_test:
      - { alertname: AdmissionWebhookFailing, eval_time: 5m, exp_alerts: [] }
      - alertname: AdmissionWebhookFailing
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp-1, kind: webhook-failed-open }
            exp_annotations:
              summary: "Calls to an admission webhook keep failing on cp-1. The traces name it."
