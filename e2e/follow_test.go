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
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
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

// staticPod has the parts of kubeadm's that the sidecar's patch meets.
const staticPod = `
apiVersion: v1
kind: Pod
metadata: {name: kube-apiserver, namespace: kube-system}
spec:
  hostNetwork: true
  containers:
    - name: kube-apiserver
      image: registry.k8s.io/kube-apiserver:v1.34.3
      volumeMounts: [{name: k8s-certs, mountPath: /etc/kubernetes/pki, readOnly: true}]
  volumes: [{name: k8s-certs, hostPath: {path: /etc/kubernetes/pki}}]
`

func TestManifestsPassADryRunAndTheirArgumentsWork(t *testing.T) {
	j, s, examples := startJaeger(t), startAPIServer(t), filepath.Join(testlog.Root(), "examples", "kubernetes")
	patched := s.kubectl(t, "patch", "--local", "-f", writeFile(t, "pod.yaml", staticPod), "--patch-file", filepath.Join(examples, "sidecar.yaml"), "-o", "yaml")
	for manifest, container := range map[string]string{
		filepath.Join(examples, "daemonset.yaml"): ".spec.template.spec.containers[0]",
		writeFile(t, "patched.yaml", patched):     ".spec.initContainers[0]",
	} {
		var args []string
		if err := json.Unmarshal([]byte(s.kubectl(t, "create", "--dry-run=server", "--validate=strict", "-f", manifest, "-o", "jsonpath={"+container+".args}")), &args); err != nil {
			t.Fatal(err)
		}

		// Only the node's folders and the addresses are replaced.
		moved := strings.NewReplacer("/var/log/pods", testlog.Path("forms/node-folder/pods"), "/var/lib/klog2otel", t.TempDir())
		for i := range args {
			args[i] = moved.Replace(args[i])
		}
		args = slices.DeleteFunc(args, func(arg string) bool {
			return strings.HasPrefix(arg, "--endpoint=") || strings.HasPrefix(arg, "--listen=")
		})
		listen := freeAddress(t)
		start(t, program, append(args, "--endpoint", j.grpc, "--listen", listen)...)
		eventually(t, func() error {
			metrics, err := get("http://" + listen + "/metrics")
			if err == nil && (!strings.Contains(string(metrics), "klog2otel_blocks_total 31\n") || strings.Contains(string(metrics), "klog2otel_spans_sent_total 0\n")) {
				err = fmt.Errorf("%s: the metrics are %s", manifest, metrics)
			}
			return err
		})
	}
}
