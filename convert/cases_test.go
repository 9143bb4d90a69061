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
