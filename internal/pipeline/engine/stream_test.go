package engine_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

func open(ids map[trace.SpanID]bool) *engine.Stream {
	e := &engine.Engine{Warn: func(engine.Warning) {}, Trace: func(t *spans.Trace) {
		for span := range t.All() {
			ids[span.ID] = true
		}
	}}
	return e.Open(engine.Options{})
}

// A reader that stops anywhere, and begins again at Held, hands out all the
// spans of one that never stopped, and no others.
func TestReadingCanBeginAgainAtHeld(t *testing.T) {
	for _, path := range []string{
		testlog.Capture("v1.18"), testlog.Capture("v1.21"), testlog.Capture("v1.25"), testlog.Capture("v1.34"),
		testlog.Path("forms/cri-partial-lines.log"), testlog.Path("forms/kubectl-prefix-two-pods.log"), testlog.Path("forms/eks-filter-log-events.json"),
	} {
		log := []byte(testlog.Read(t, path))
		want := map[trace.SpanID]bool{}
		whole := open(want)
		_, _ = whole.Write(log)
		whole.Close()

		var furthest int64
		for stop := 0; stop < len(log); stop += 997 {
			got := map[trace.SpanID]bool{}
			first, second := open(got), open(got)
			_, _ = first.Write(log[:stop])
			furthest = first.Held()
			_, _ = second.Write(log[furthest:])
			second.Close()
			if !maps.Equal(got, want) {
				t.Fatalf("%s: stopped at %d and begun again at %d: %d spans, want %d", path, stop, furthest, len(got), len(want))
			}
		}
		if furthest == 0 {
			t.Errorf("%s: Held never moves", path)
		}
	}
}

func TestQuietLogIsFlushedByAge(t *testing.T) {
	const times = " (10-Mar-2026 09:00:00.000) (total time: 900ms):\n"
	const end = "Trace[1]: [900ms] [900ms] END\n"
	for log, want := range map[string]time.Duration{
		`Trace[1]: "Get" url:/api/v1/nodes/a` + times + end:        250 * time.Millisecond,
		`Trace[1]: "Create etcd3" audit-id:,key:/a` + times + end:  250 * time.Millisecond,
		`Trace[1]: "Create etcd3" audit-id:a,key:/a` + times + end: 65 * time.Second,
		`Trace[1]: "Get" url:/api/v1/nodes/a` + times:              3250 * time.Millisecond,
	} {
		ids := map[trace.SpanID]bool{}
		stream, began := open(ids), time.Unix(1e9, 0)
		_, _ = stream.Write([]byte(log))
		var waited time.Duration
		for stream.Idle(began); len(ids) == 0 && waited < time.Hour; stream.Idle(began.Add(waited)) {
			waited += 50 * time.Millisecond
		}
		if waited != want || stream.Held() != int64(len(log)) {
			t.Errorf("%s waited %v, want %v; it holds from %d", strings.TrimSpace(log), waited, want, stream.Held())
		}
	}
}
