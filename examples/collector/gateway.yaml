# Takes the logs of many API servers over OTLP, and sends traces. Each cluster's
# logs must reach one gateway, each in order, as forwarder.yaml sends them.
#
#   GOMEMLIMIT=280MiB LISTEN=0.0.0.0:4317 TRACES_ENDPOINT=http://jaeger:4317 \
#     otelcol-klog2otel --config gateway.yaml
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN:-localhost:4317} # with no TLS and no authentication

processors:
  memory_limiter: {check_interval: 1s, limit_mib: 320}

connectors:
  klog2otel:

exporters:
  otlp_grpc:
    endpoint: ${env:TRACES_ENDPOINT}
    tls: {insecure: true} # unless the URL begins with https
    # Once this is full, the senders are told to wait. It counts bytes as they are
    # sent, and each takes eight times that of the process's memory. Keep it at half
    # of max_held_mib or more, so that it can take what is held at shutdown.
    sending_queue: {sizer: bytes, queue_size: 16777216}
    retry_on_failure: {max_elapsed_time: 0}

service:
  pipelines:
    logs: {receivers: [otlp], processors: [memory_limiter], exporters: [klog2otel]}
    traces: {receivers: [klog2otel], exporters: [otlp_grpc]}
