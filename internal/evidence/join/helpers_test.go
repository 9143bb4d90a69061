package join_test

import (
	"fmt"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/spans"
)

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
func text(s *spans.Span, key attribute.Key) string { return s.Attribute(key).AsString() }
func request(name, auditID, userAgent string, items ...string) string {
	log := fmt.Sprintf(`I0310 09:00:09.000400       1 trace.go:236] Trace[7]: "%s" accept:*/*,audit-id:%s,client:192.0.2.1,protocol:HTTP/2.0,resource:pods,`+
		"scope:resource,url:/api/v1/namespaces/shop/pods/web,user-agent:%s,verb:PUT (10-Mar-2026 09:00:00.000) (total time: 9000ms):\n", name, auditID, userAgent)
	for _, item := range append(items, "[9.0003s] [9.0003s] END") {
		log += "Trace[7]: " + item + "\n"
	}
	return log
}

func prefixed(prefix string) func(string) string {
	return func(log string) string {
		return prefix + strings.ReplaceAll(strings.TrimSuffix(log, "\n"), "\n", "\n"+prefix) + "\n"
	}
}
