# Add this to agent.yaml to read the kubelet's rotated files too, as in a folder
# saved from a node. A block may span two files, so they are read one at a time,
# oldest first.
#
#   POD_LOGS=saved/pods otelcol-klog2otel --feature-gates=stanza.synchronousLogEmitter \
#     --config agent.yaml --config rotated.yaml
receivers:
  file_log:
    include:
      - ${env:POD_LOGS:-/var/log/pods}/kube-system_kube-apiserver-*/kube-apiserver/*.log*
      - ${env:POD_LOGS:-/var/log/pods}/kube-system_etcd-*/etcd/*.log*
    exclude: ["**/*.tmp"]
    compression: auto
    max_concurrent_files: 2 # the receiver reads half as many at once
    ordering_criteria:
      group_by: '^(.*\.log)'
      regex: '(?P<age>\d{8}-\d{6}|log$)' # "log" sorts after any date
      sort_by: [{regex_key: age, sort_type: alphabetical, ascending: true}]
      top_n: 0
