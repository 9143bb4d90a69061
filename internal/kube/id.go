package kube

import "github.com/klog2otel/klog2otel/spans"

// IDOf returns what people call t: its audit-id, or else its trace id.
func IDOf(t *spans.Trace) string {
	if auditID := t.Root.Attribute(spans.KeyAuditID).AsString(); auditID != "" {
		return auditID
	}
	return t.ID.String()
}
