# Stands for the Collector that already ships a node's logs. It needs no
# connector, and sends the API server's log, the audit log and etcd's log, each in
# order, to its cluster's gateway.
#
#   NODE_NAME=cp-1 CLUSTER_NAME=prod GATEWAY_ENDPOINT=http://gateway-0:4317 \
#     otelcol-klog2otel --feature-gates=stanza.synchronousLogEmitter --config forwarder.yaml
extensions:
  file_storage:
    directory: ${env:STATE_DIR:-/var/lib/otelcol-klog2otel}
    create_directory: true

receivers:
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
    operators:
      - type: container # as most shippers have it; the connector does not need it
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

exporters:
  otlp_grpc:
    endpoint: ${env:GATEWAY_ENDPOINT} # one instance, not a load balancer
    tls: {insecure: true} # unless the URL begins with https
    sending_queue:
      storage: file_storage
      num_consumers: 1 # more would let batches overtake each other
    retry_on_failure: {max_elapsed_time: 0}

service:
  extensions: [file_storage]
  pipelines:
    logs: {receivers: [file_log, file_log/audit], exporters: [otlp_grpc]}
