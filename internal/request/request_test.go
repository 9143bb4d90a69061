package request_test

import (
	"slices"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/request"
	"github.com/klog2otel/klog2otel/internal/source"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

func TestFactsOfABlock(t *testing.T) {
	trace := testlog.Traces(t, testlog.Write(testlog.Request{Webhook: 600, Etcd: 900, Error: "etcdserver: no leader"}))[0]
	id := trace.ID
	trace.ID = [16]byte{} // as a reader that skips ids leaves it
	f := request.Of(trace, &source.Process{})

	if f.Origin != request.FromClient || f.Handler != "Create" || f.Client != "test" || f.ID != id ||
		f.Target != (kube.Target{Namespace: "shop", Resource: "configmaps"}) || !f.Failed() || !f.HasBlock || f.IsRead() {
		t.Errorf("got %+v", f)
	}
	at := func(ms time.Duration) time.Time { return testlog.Epoch.Add(ms * time.Millisecond) }
	waits := []request.Wait{
		{Cause: spans.Etcd, Took: 900 * time.Millisecond, Start: at(600), End: at(1500)},
		{Cause: spans.Webhook, Took: 600 * time.Millisecond, Start: at(0), End: at(600)},
	}
	if !slices.Equal(f.Waits, waits) {
		t.Errorf("its waits are %+v", f.Waits)
	}
	if len(f.Webhooks) != 1 || f.Webhooks[0].Name != "hook.example.com" || f.Webhooks[0].Took != 600*time.Millisecond {
		t.Errorf("its webhooks are %+v", f.Webhooks)
	}
}

func TestLeaderLease(t *testing.T) {
	for path, want := range map[string]string{
		"/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler": "kube-system/kube-scheduler",
		"/apis/coordination.k8s.io/v1/namespaces/shop/leases/operator":              "shop/operator",
		"/api/v1/namespaces/kube-system/endpoints/kube-scheduler":                   "kube-system/kube-scheduler",
		"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/node-1":     "",
		"/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/apiserver-abc":  "",
		"/api/v1/namespaces/shop/configmaps/kube-scheduler":                         "",
	} {
		f := request.Facts{Target: kube.ParseTarget(path)}
		if got := f.LeaderLease(); got != want {
			t.Errorf("%s: %q, want %q", path, got, want)
		}
	}
}
