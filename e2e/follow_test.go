package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

const webhookDelay = 1200 * time.Millisecond

// addSlowWebhook delays the creation of config maps in the default namespace.
func addSlowWebhook(t *testing.T, s apiServer) (calls *atomic.Int32) {
	calls = new(atomic.Int32)
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Error(err)
		}
		calls.Add(1)
		time.Sleep(webhookDelay)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": %q, "allowed": true}}`, review.Request.UID)
	}))
	t.Cleanup(webhook.Close)
	bundle := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}))
	s.kubectl(t, "create", "-f", writeFile(t, "webhook.yaml", fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: slow}
webhooks:
  - name: slow.example.com
    clientConfig: {url: %q, caBundle: %q}
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}
    admissionReviewVersions: [v1]
    sideEffects: None
`, webhook.URL, bundle)))
	return calls
}

func TestSlowRequestIsFoundInJaegerByItsAuditID(t *testing.T) {
	j, s, listen := startJaeger(t), startAPIServer(t), freeAddress(t)
	start(t, program, "follow", s.log, "--timezone=Local", "--endpoint", j.grpc, "--state", filepath.Join(t.TempDir(), "state.json"), "--listen", listen)
	calls := addSlowWebhook(t, s)

	var auditID string
	var sent time.Time
	eventually(t, func() (err error) {
		sent = time.Now()
		auditID, err = s.request(http.MethodPost, "/api/v1/namespaces/default/configmaps", `{"metadata": {"generateName": "cart-"}}`)
		if err == nil && calls.Load() == 0 {
			err = errors.New("the webhook is not yet in use")
		}
		return err
	})
	answered := time.Now()

	named := map[string]ptrace.Span{}
	eventually(t, func() error {
		traces, err := j.trace(auditID)
		if err == nil {
			for _, span := range spansOf(traces) {
				named[span.Name()] = span
			}
		}
		return err
	})
	root, hasRoot := named["Create configmaps"]
	call, hasCall := named["Call mutating webhook slow.example.com"]
	if !hasRoot || !hasCall || call.ParentSpanID() != root.SpanID() {
		t.Fatalf("the trace of %s is %v", auditID, named)
	}
	const rounding = 5 * time.Millisecond
	if began := root.StartTimestamp().AsTime(); began.Before(sent.Add(-rounding)) || began.After(answered.Add(-webhookDelay)) {
		t.Errorf("the request lasted from %v to %v, but its span is %s", sent, answered, describe(root))
	}
	if took := call.EndTimestamp().AsTime().Sub(call.StartTimestamp().AsTime()); took < webhookDelay-rounding || took > answered.Sub(sent) {
		t.Errorf("the webhook took %v", took)
	}
	if metrics, err := get("http://" + listen + "/metrics"); !strings.Contains(string(metrics), `klog2otel_slow_request_seconds_total{cause="webhook",operation="Create configmaps"}`) {
		t.Errorf("the metrics are %s (%v)", metrics, err)
	}
}
