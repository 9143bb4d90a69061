# Runs on each control-plane node, reads the API server's log, the audit log and
# etcd's log, and sends traces.
#
#   NODE_NAME=cp-1 CLUSTER_NAME=prod TRACES_ENDPOINT=http://jaeger:4317 \
#     otelcol-klog2otel --feature-gates=stanza.synchronousLogEmitter --config agent.yaml
extensions:
  file_storage:
    directory: ${env:STATE_DIR:-/var/lib/otelcol-klog2otel}
    create_directory: true

receivers:
  # No operators: the connector reads the container runtime's format itself, and
  # takes the pod from the path. It needs each line just as it was written.
  file_log:
    include:
      - ${env:POD_LOGS:-/var/log/pods}/kube-system_kube-apiserver-*/kube-apiserver/*.log
      - ${env:POD_LOGS:-/var/log/pods}/kube-system_etcd-*/etcd/*.log
    start_at: beginning
    include_file_path: true
    encoding: utf-8-raw
    preserve_leading_whitespaces: true
    preserve_trailing_whitespaces: true
    resource: &node # logs join only within one cluster
      k8s.cluster.name: ${env:CLUSTER_NAME}
      k8s.node.name: ${env:NODE_NAME}
    storage: file_storage
    retry_on_failure: {enabled: true, max_elapsed_time: 0}
  file_log/audit:
    include: ["${env:AUDIT_LOG:-/var/log/kubernetes/audit/audit.log}"] # the server's --audit-log-path
    start_at: beginning
    include_file_path: true
    encoding: utf-8-raw
    max_log_size: 8MiB # a longer event would be cut in two
    resource: *node
    storage: file_storage
    retry_on_failure: {enabled: true, max_elapsed_time: 0}

connectors:
  klog2otel:
    max_delay: 1s # no network lies between the file and the connector

exporters:
  otlp_grpc:
    endpoint: ${env:TRACES_ENDPOINT}
    tls: {insecure: true} # unless the URL begins with https
    sending_queue: {storage: file_storage}
    retry_on_failure: {max_elapsed_time: 0}

service:
  extensions: [file_storage]
  pipelines:
    logs: {receivers: [file_log, file_log/audit], exporters: [klog2otel]}
    traces: {receivers: [klog2otel], exporters: [otlp_grpc]}
