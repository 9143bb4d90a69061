{{- if not .Values.sidecarPatch -}}
# Follows the logs of each control-plane node, and leaves the API server alone.
apiVersion: apps/v1
kind: DaemonSet
{{ include "klog2otel.metadata" (list . dict) }}
spec:
  selector:
    matchLabels:
      {{- include "klog2otel.label" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "klog2otel.label" . | nindent 8 }}
    spec:
      nodeSelector:
        {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations:
        {{- toYaml .Values.tolerations | nindent 8 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      containers:
        - {{ include "klog2otel.container" . | indent 10 | trim }}
            - --resource=k8s.node.name=$(NODE_NAME)
            - --listen=:9464
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- range $name, $from := dict "OTEL_EXPORTER_OTLP_HEADERS" .Values.headers "KLOG2OTEL_REDACT_KEY" .Values.redact }}
            {{- if $from.secret }}
            - name: {{ $name }}
              valueFrom:
                secretKeyRef:
                  name: {{ quote $from.secret }}
                  key: {{ quote $from.key }}
            {{- end }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: 9464
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            timeoutSeconds: 5
      {{- include "klog2otel.volumes" . | nindent 6 }}
{{- end }}
