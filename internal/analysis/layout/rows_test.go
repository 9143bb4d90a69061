package layout_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/klog2otel/klog2otel/internal/analysis/layout"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

func TestRowsCoverTheWholeRequest(t *testing.T) {
	trace := testlog.Traces(t, testlog.Write(testlog.Request{Webhook: 600, Unknown: 400}))[0]
	trace.Root.Attributes = append(trace.Root.Attributes, spans.KeyBeforeHandler.Int(2000))
	var got []string
	for _, row := range append([]layout.Row{layout.Whole(trace)}, layout.Rows(trace)...) {
		got = append(got, fmt.Sprintf("%s%s %v-%v", strings.Repeat(" ", row.Depth+1), row.Name, row.From, row.To))
	}
	want := []string{
		"Create configmaps 0s-3s",
		" (before the handler) 0s-2s",
		" Call mutating webhook hook.example.com 2s-2.6s",
		"  Request completed 2s-2.6s",
		" (not in the log) 2.6s-3s",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFiguresSplitTheTimeBeforeTheHandler(t *testing.T) {
	trace := testlog.Traces(t, testlog.Write(testlog.Request{Etcd: 1000}))[0]
	trace.Root.Attributes = append(trace.Root.Attributes, spans.KeyBeforeHandler.Int64(3000))
	trace.Causes = append(trace.Causes,
		spans.Share{Cause: spans.Queue, Duration: 1500 * time.Millisecond},
		spans.Share{Cause: spans.Authentication, Duration: time.Second})
	var got []string
	for _, row := range layout.Rows(trace)[:3] {
		got = append(got, fmt.Sprint(row.Name, " ", row.From, " ", row.To))
	}
	want := []string{"(authentication) 0s 1s", "(queue) 1s 2.5s", "(before the handler) 2.5s 3s"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
