package convert_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func text(s *spans.Span, key attribute.Key) string { return s.Attribute(key).AsString() }

func service(s *spans.Span) string {
	name, _ := s.Resource.Value("service.name")
	return name.AsString()
}

func clock(at time.Time) string { return at.Format("15:04:05.000") }

func TestCases(t *testing.T) {
	for name, c := range map[string]struct {
		traces int
		warned []int
		check  func(t *testing.T, roots []*spans.Span)
	}{
		"new-year": {1, nil, func(t *testing.T, roots []*spans.Span) {
			equal(t, roots[0].Children[0].Children[0].End.Format(time.RFC3339Nano), "2026-01-01T00:00:00.9Z")
			equal(t, roots[0].Duration().String(), "1.20025s")
		}},
		"over-a-minute": {1, nil, func(t *testing.T, roots []*spans.Span) {
			equal(t, roots[0].Duration().String(), "1m0.004213s")
			equal(t, text(roots[0], spans.KeyClient), "::1")
			equal(t, text(roots[0], "accept"), "application/json;as=Table;v=v1;g=meta.k8s.io,application/json;as=Table;v=v1beta1;g=meta.k8s.io,application/json")
			equal(t, roots[0].Children[0].Attribute("continue").Type(), attribute.EMPTY)
			equal(t, roots[0].Children[0].Attribute("limit").AsInt64(), 500)
		}},
		"list-then-write": {1, nil, func(t *testing.T, roots []*spans.Span) {
			equal(t, clock(roots[0].Children[0].End), "09:00:03.000")
			equal(t, roots[0].Children[0].Attribute(spans.KeyPrintedMS).AsInt64(), 8999)
			equal(t, kube.CauseOf(roots[0]), spans.Response)
		}},
		"seconds-printed-as-zero": {1, nil, func(t *testing.T, roots []*spans.Span) {
			for i, want := range []string{"09:10:35.200", "09:10:41.900", "09:10:45.300"} {
				equal(t, clock(roots[0].Children[i].End), want)
			}
		}},
		"url-in-name": {2, nil, func(t *testing.T, roots []*spans.Span) {
			equal(t, clock(roots[0].Start), "09:00:00.100")
			equal(t, roots[0].Name+", "+roots[1].Name, "Update deployments/status, List nodes")
			equal(t, roots[0].Children[0].Name, "GuaranteedUpdate etcd3")
			equal(t, roots[0].Attribute(spans.KeyIncomplete).AsBool(), false)
		}},
		"error-with-newlines": {1, nil, func(t *testing.T, roots []*spans.Span) {
			equal(t, len(roots[0].Children), 1)
			equal(t, roots[0].Children[0].Error, "admission webhook \"policy.example.com\" denied the request: \n\nresource Pod/shop/web was blocked\n\n"+
				"require-labels:\n  team: 'rule failed at path /metadata/labels/'\n")
			equal(t, roots[0].Error, roots[0].Children[0].Error)
		}},
		"other-components": {5, nil, func(t *testing.T, roots []*spans.Span) {
			for i, root := range roots {
				equal(t, root.Error != "", i == 0)
				equal(t, service(root) == "kube-scheduler", root.Name == "Scheduling")
			}
		}},
		"followed-pod-log": {3, nil, func(t *testing.T, roots []*spans.Span) {
			for i, root := range roots {
				equal(t, root.Attribute(spans.KeyLongRunning).AsBool(), i == 2)
			}
		}},
		"one-request-two-blocks": {1, nil, func(t *testing.T, roots []*spans.Span) {
			equal(t, text(roots[0].Children[0], "encoder"), `{"encodeGV":"v1","encoder":"{\"name\":\"json\",\"pretty\":\"false\"}","name":"versioning"}`)
			equal(t, text(roots[0].Children[0], spans.KeyJoinedBy), "audit-id")
		}},
		"same-number-twice": {2, nil, nil},
		"latin1-user-agent": {1, nil, func(t *testing.T, roots []*spans.Span) {
			equal(t, text(roots[0], spans.KeyUserAgent), "caf\uFFFD-sync/1.0 (linux/amd64) kubernetes/$Format")
		}},
		"starts-mid-block": {1, []int{1}, nil},
		"ends-mid-block": {2, []int{5}, func(t *testing.T, roots []*spans.Span) {
			equal(t, roots[1].Duration(), 700*time.Millisecond)
			equal(t, roots[0].Attribute(spans.KeyIncomplete).AsBool(), false)
			equal(t, roots[1].Attribute(spans.KeyIncomplete).AsBool(), true)
		}},
		"cut-by-a-pager":        {1, []int{1}, nil},
		"wrapped-by-a-terminal": {0, []int{1}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			roots, warned := rootsAndWarnedLines(t, testlog.Read(t, testlog.Path("cases/"+name+".log")))
			if len(roots) != c.traces || !cmp.Equal(warned, c.warned) {
				t.Fatalf("%d traces and warnings on lines %v, want %d and %v", len(roots), warned, c.traces, c.warned)
			}
			if c.check != nil {
				c.check(t, roots)
			}
		})
	}
}

func rootsAndWarnedLines(t *testing.T, log string) (roots []*spans.Span, warned []int) {
	t.Helper()
	traces, warnings := testlog.Convert(t, log)
	for _, trace := range traces {
		roots = append(roots, trace.Root)
	}
	for _, w := range warnings {
		warned = append(warned, w.Line)
	}
	return roots, warned
}

// request prints a handler's block that starts at 09:00:00 and takes 9s.
func request(name, auditID, userAgent string, items ...string) string {
	log := fmt.Sprintf(`I0310 09:00:09.000400       1 trace.go:236] Trace[7]: "%s" accept:*/*,audit-id:%s,client:192.0.2.1,protocol:HTTP/2.0,resource:pods,`+
		"scope:resource,url:/api/v1/namespaces/shop/pods/web,user-agent:%s,verb:PUT (10-Mar-2026 09:00:00.000) (total time: 9000ms):\n", name, auditID, userAgent)
	for _, item := range append(items, "[9.0003s] [9.0003s] END") {
		log += "Trace[7]: " + item + "\n"
	}
	return log
}

func TestEndsAndFailures(t *testing.T) {
	const (
		policy = `["Call validating webhook" webhook:policy 8999ms (09:00:00.001)]`
		create = `["Create etcd3" key:/pods/shop/web 6000ms (09:00:03.000)`
	)
	for name, c := range map[string]struct {
		items []string
		want  string // of each of the root's children
		fails bool
	}{
		"a webhook with no step ends when the write begins": {
			[]string{policy, create + "]"}, "3.000 9.000≤", false},
		"a validating webhook does not wait for its sibling": {
			[]string{policy, `["Call validating webhook" webhook:images 8998ms (09:00:00.002)]`}, "9.000≤ 9.000≤", false},
		"a step timed from a hidden sibling does not end a webhook": {
			[]string{policy, `---"Write to database call failed" err:timeout 8600ms (09:00:09.000)`}, "9.000≤ 9.000", true},
		"a webhook inside an update ends with its admission": {
			[]string{`["GuaranteedUpdate etcd3" 9000ms (09:00:00.000)`, ` ---"About to Encode" 3000ms (09:00:03.000)`, ` ---"Txn call completed" 6000ms (09:00:09.000)]`, policy}, "9.000 3.000≤", false},
		"a list ends when its response begins": {
			[]string{`["cacher.GetList" 9000ms (09:00:00.000)]`, `["SerializeObject" 7000ms (09:00:02.000)]`}, "2.000 9.000≤", false},
		"a failure fails the request": {
			[]string{create, ` ---"Txn call failed" err:boom 1000ms (09:00:04.000)]`}, "4.000", true},
		"unless the request goes on to succeed": {
			[]string{create, ` ---"Txn call failed" err:boom 1000ms (09:00:04.000)]`, `---"Write to database call succeeded" 5000ms (09:00:09.000)`}, "4.000 9.000", false},
		"the cache's fallback is no failure": {
			[]string{`---"GetByIndexSnapshot fail" error:no index 9000ms (09:00:09.000)`}, "9.000", false},
		"clocks go forward during the request": {
			[]string{`---"Conversion done" 5000ms (10:00:05.000)`}, "5.000", false},
		"clocks go back during the request": {
			[]string{`---"Conversion done" 5000ms (08:00:05.000)`}, "5.000", false},
	} {
		t.Run(name, func(t *testing.T) {
			root := testlog.Traces(t, request("Update", "a", "b", c.items...))[0].Root
			var ends []string
			for _, child := range root.Children {
				end := child.End.Format("5.000")
				if child.Attribute(spans.KeyEndIsBound).AsBool() {
					end += "≤"
				}
				ends = append(ends, end)
			}
			equal(t, strings.Join(ends, " "), c.want)
			equal(t, root.Error != "", c.fails)
		})
	}
}

func TestPodLogIsLongRunningOnlyIfItStaysOpen(t *testing.T) {
	followed := strings.Replace(request("Get", "a", "b"), "pods/web,", "pods/web/log,", 1)
	fetched := strings.NewReplacer("9000ms", "2000ms", "9.0003s", "2.0003s").Replace(followed)
	equal(t, testlog.Traces(t, followed)[0].IsLongRunning(), true)
	equal(t, testlog.Traces(t, fetched)[0].IsLongRunning(), false)
}

func TestTraceIDs(t *testing.T) {
	for auditID, want := range map[string]string{
		"40681AD5-98ce-4678-8554-86c62a0fe024": "40681ad598ce4678855486c62a0fe024",
		"deploy-42":                            "8f3e39850c0f5251fc6d36845f3d69a4",
		"00000000-0000-0000-0000-000000000000": "12b9377cbe7e5c94e8a70d9d23929523",
	} {
		equal(t, testlog.Traces(t, request("Get", auditID, "b"))[0].ID.String(), want)
	}
	none := request("Get", "", "b")
	if both := testlog.Traces(t, none+strings.ReplaceAll(none, "[7]", "[8]")); both[0].ID == both[1].ID {
		t.Error("two blocks without an audit-id share a trace id")
	}
}

func TestAttributesOfAHandler(t *testing.T) {
	root := testlog.Traces(t, request("Update", "a", "kubectl/1 (x, y)", `---"Conversion done" len:12,klog.cause:etcd 9000ms (09:00:09.000)`))[0].Root
	asMap := func(s *spans.Span) map[string]any {
		all := map[string]any{}
		for _, kv := range s.Attributes {
			all[string(kv.Key)] = kv.Value.AsInterface()
		}
		return all
	}
	if diff := cmp.Diff(asMap(root), map[string]any{
		"klog.name": "Update", "klog.kind": "operation", "klog.cause": "cpu", "klog.trace_number": int64(7),
		"accept": "*/*", "audit-id": "a", "client.address": "192.0.2.1", "network.protocol.version": "2", "resource": "pods", "scope": "resource",
		"url.path": "/api/v1/namespaces/shop/pods/web", "user_agent.original": "kubectl/1 (x, y)", "verb": "PUT", "http.request.method": "PUT",
	}); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(asMap(root.Children[0]), map[string]any{
		"klog.name": "Conversion done", "klog.kind": "step", "klog.cause": "cpu", "len": int64(12), "field.klog.cause": "etcd",
	}); diff != "" {
		t.Error(diff)
	}
}
