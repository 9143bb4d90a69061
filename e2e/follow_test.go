package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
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

// A slowRequest is one that the webhook delayed, as its client saw it.
type slowRequest struct {
	auditID        string
	sent, answered time.Time
}

func makeSlowRequest(t *testing.T, s apiServer) (r slowRequest) {
	calls := addSlowWebhook(t, s)
	eventually(t, func() (err error) {
		const path, body = "/api/v1/namespaces/default/configmaps", `{"metadata": {"generateName": "cart-"}}`
		r.sent = time.Now()
		if r.auditID, err = s.request(http.MethodPost, path, body); err == nil && calls.Load() == 0 {
			err = errors.New("the webhook is not yet in use")
		}
		return err
	})
	r.answered = time.Now()
	return r
}

// findIn waits for the request's trace, and checks it against what the client saw.
func (r slowRequest) findIn(t *testing.T, j jaeger) (root, call ptrace.Span) {
	named := map[string]ptrace.Span{}
	eventually(t, func() error {
		traces, err := j.trace(r.auditID)
		if err == nil {
			for _, span := range spansOf(traces) {
				named[span.Name()] = span
			}
		}
		return err
	})
	root, hasRoot := named["Create configmaps"]
	call, hasCall := named["Call mutating webhook slow.example.com"]
	if !hasRoot || !hasCall || !root.ParentSpanID().IsEmpty() || call.ParentSpanID() != root.SpanID() {
		t.Fatalf("the trace of %s has %q", r.auditID, slices.Collect(maps.Keys(named)))
	}
	const rounding = 5 * time.Millisecond
	began := root.StartTimestamp().AsTime()
	if began.Before(r.sent.Add(-rounding)) || began.After(r.answered.Add(-webhookDelay)) {
		t.Errorf("the request lasted from %v to %v, but its span is %s", r.sent, r.answered, describe(root))
	}
	took := call.EndTimestamp().AsTime().Sub(call.StartTimestamp().AsTime())
	if took < webhookDelay-rounding || took > r.answered.Sub(r.sent) {
		t.Errorf("the webhook took %v", took)
	}
	return root, call
}

// startFollower sends the logs to Jaeger, and returns the URL of its metrics.
func startFollower(t *testing.T, j jaeger, logs ...string) (metrics string) {
	listen, state := freeAddress(t), filepath.Join(t.TempDir(), "state.json")
	args := []string{"follow", "--timezone=Local", "--endpoint", j.grpc, "--state", state, "--listen", listen}
	start(t, program, append(args, logs...)...)
	return "http://" + listen + "/metrics"
}

func checkWebhookIsBlamed(t *testing.T, metricsURL string) {
	const want = `klog2otel_slow_request_seconds_total{cause="webhook",operation="Create configmaps"}`
	if metrics, err := get(metricsURL); !strings.Contains(string(metrics), want) {
		t.Errorf("the metrics are %s (%v)", metrics, err)
	}
}

func TestSlowRequestIsFoundInJaegerByItsAuditID(t *testing.T) {
	j, s := startJaeger(t), startAPIServer(t)
	metrics := startFollower(t, j, s.log)
	makeSlowRequest(t, s).findIn(t, j)
	checkWebhookIsBlamed(t, metrics)
}

func TestServerThatPrintsNoBlockGetsAWaterfallInJaeger(t *testing.T) {
	const policy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata}]
`
	j, auditLog := startJaeger(t), filepath.Join(t.TempDir(), "audit.log")
	s := startAPIServerAs(t, "kube-apiserver-with-figures",
		"--audit-log-path", auditLog, "--audit-policy-file", writeFile(t, "policy.yaml", policy))
	metrics := startFollower(t, j, s.log, auditLog, s.etcdLog)

	root, call := makeSlowRequest(t, s).findIn(t, j)
	if strings.Contains(testlog.Read(t, s.log), "Trace[") {
		t.Error("the server printed a block")
	}
	if call.Attributes().AsRaw()[string(spans.KeyStartIsEstimate)] != true {
		t.Errorf("the call is not marked as an estimate: %s", describe(call))
	}
	if root.Attributes().AsRaw()[string(spans.KeyUser)] != "admin" {
		t.Errorf("the root lacks the audit event's user: %s", describe(root))
	}
	checkWebhookIsBlamed(t, metrics)
}
