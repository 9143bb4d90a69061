package otlp

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/trace"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	"pgregory.net/rapid"

	"github.com/klog2otel/klog2otel/internal/testing/otlptest"
	"github.com/klog2otel/klog2otel/spans"
)

var start = time.Date(2026, 3, 10, 9, 0, 0, 0, time.UTC)

func resourceOf(service string) *attribute.Set {
	return new(attribute.NewSet(attribute.String("service.name", service)))
}

// failedWrite has two resources, every type of value, and events with and without attributes.
func failedWrite() *spans.Trace {
	values := []attribute.KeyValue{
		attribute.String("odd", "\x01\"\\\u2028é"), attribute.Int("size", -3), attribute.Bool("ok", false),
		attribute.Float64("ratio", 0.5), attribute.Float64("limit", math.Inf(1)),
	}
	t := &spans.Trace{Root: &spans.Span{
		Name: "Create", Kind: trace.SpanKindServer, Start: start, End: start.Add(time.Second), Error: "too \"slow\"",
		Resource: resourceOf("kube-apiserver"), Attributes: values,
		Children: []*spans.Span{{
			Name: "txn", Kind: trace.SpanKindInternal, Start: start, End: start.Add(9), Resource: resourceOf("etcd"),
			Events: []spans.Event{
				{Name: "slow \"fdatasync\"", Time: start.Add(1), Attributes: values},
				{Name: "new leader", Time: start.Add(2)},
			},
		}},
	}}
	t.Identify()
	return t
}

func batchesOf(traces ...*spans.Trace) (batches []*Batch) {
	batcher := Batcher{Full: func(b *Batch) error {
		batches = append(batches, b)
		return nil
	}}
	for _, t := range traces {
		_ = batcher.Add(t)
	}
	_ = batcher.Flush()
	return batches
}

func requestOf(b *Batch) otlptest.Request {
	return otlptest.Request{ExportTraceServiceRequest: &collectorpb.ExportTraceServiceRequest{ResourceSpans: b.Proto()}}
}

func TestJSONSaysWhatProtobufDoes(t *testing.T) {
	batch := batchesOf(failedWrite(), failedWrite())[0]
	line := batch.AppendJSON(nil)
	if diff := cmp.Diff(requestOf(batch), otlptest.FromJSON(t, line), protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
	if strings.Index(string(line), "\n") != len(line)-1 || len(batch.Proto()) != 2 {
		t.Errorf("want one line with two resources:\n%s", line)
	}
}

func TestTheSDKSaysWhatProtobufDoes(t *testing.T) {
	batch, receiver := batchesOf(failedWrite())[0], (&otlptest.Receiver{}).Start(t)
	sdk, err := otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL(receiver.URL+"/v1/traces"))
	if err == nil {
		err = sdk.ExportSpans(t.Context(), batch.SDK())
	}
	if err != nil {
		t.Fatal(err)
	}
	// The SDK lists resources in no fixed order.
	byName := func(a, b *tracepb.Span) int { return strings.Compare(a.GetName(), b.GetName()) }
	if diff := cmp.Diff(requestOf(batch).Spans(), slices.SortedFunc(slices.Values(receiver.Spans()), byName),
		protocmp.Transform(), protocmp.IgnoreFields(&tracepb.Span{}, "flags"), protocmp.IgnoreEmptyMessages(),
	); diff != "" {
		t.Error(diff)
	}

	want := []otlptest.Event{
		{Span: "txn", Name: `slow "fdatasync"`, Time: start.Add(1), Attributes: map[string]string{
			"odd": "\x01\"\\\u2028é", "size": "-3", "ok": "false", "ratio": "0.5", "limit": "+Inf",
		}},
		{Span: "txn", Name: "new leader", Time: start.Add(2), Attributes: map[string]string{}},
	}
	if diff := cmp.Diff(want, receiver.Events()); diff != "" {
		t.Error(diff)
	}
}

func TestAnyTextSurvivesJSON(t *testing.T) {
	rapid.Check(t, func(random *rapid.T) {
		write := failedWrite()
		write.Root.Name = strings.Repeat("a", rapid.IntRange(0, 9).Draw(random, "offset")) +
			rapid.String().Draw(random, "text") + "and eight more"
		got := otlptest.FromJSON(t, batchesOf(write)[0].AppendJSON(nil)).Spans()[0].GetName()
		if got != write.Root.Name {
			random.Errorf("%q became %q", write.Root.Name, got)
		}
	})
}

func TestBatchesAreBoundedAndKeepTracesWhole(t *testing.T) {
	withEvents := func(n int) *spans.Trace {
		write := failedWrite()
		write.Root.Children[0].Events = slices.Repeat(write.Root.Children[0].Events, n)
		return write
	}
	huge := withEvents(100)
	huge.Root.Children = slices.Repeat(huge.Root.Children, 50)
	for name, c := range map[string]struct {
		traces []*spans.Trace
		spans  int
		whole  bool
	}{
		"small traces":            {slices.Repeat([]*spans.Trace{failedWrite()}, 2000), 4000, true},
		"traces with many events": {slices.Repeat([]*spans.Trace{withEvents(300)}, 20), 40, true},
		"a trace over the bound":  {[]*spans.Trace{huge}, 51, false},
	} {
		batches, total := batchesOf(c.traces...), 0
		for _, batch := range batches {
			request := requestOf(batch)
			total += len(request.Spans())
			if size := proto.Size(request); size > MaxBatchBytes || c.whole && batch.Spans%2 != 0 {
				t.Errorf("%s: a batch of %d spans and %d bytes", name, batch.Spans, size)
			}
		}
		if total != c.spans || len(batches) < 2 {
			t.Errorf("%s: %d spans in %d batches", name, total, len(batches))
		}
	}
}

func TestAddTakesTheTraceEvenIfFullFails(t *testing.T) {
	refused, handedOn := errors.New("refused"), 0
	batcher := Batcher{Full: func(b *Batch) error {
		handedOn += b.Spans
		return refused
	}}
	added := 1
	for batcher.Add(failedWrite()) == nil {
		added++
	}
	if err := batcher.Flush(); !errors.Is(err, refused) || handedOn != 2*added {
		t.Errorf("%d spans of %d traces were handed on: %v", handedOn, added, err)
	}
}
