package exporter_test

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/klog2otel/klog2otel/convert"
	"github.com/klog2otel/klog2otel/exporter"
	"github.com/klog2otel/klog2otel/internal/testing/otlptest"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

// capture yields traces that fit in one batch.
func capture(t *testing.T) iter.Seq2[*spans.Trace, error] {
	return convert.Traces(strings.NewReader(testlog.Read(t, testlog.Capture("v1.29"))), convert.Options{})
}

func TestSendWriteJSONAndExportGiveTheSameSpans(t *testing.T) {
	receiver := (&otlptest.Receiver{}).Start(t)
	accepted, err := exporter.Send(t.Context(), exporter.Config{Endpoint: receiver.URL}, capture(t))
	if accepted < 200 || accepted != len(receiver.Spans()) || err != nil {
		t.Fatal(accepted, err)
	}

	var line bytes.Buffer
	if err := exporter.WriteJSON(&line, capture(t)); err != nil {
		t.Fatal(err)
	}
	written := otlptest.FromJSON(t, line.Bytes()).Spans()
	if diff := cmp.Diff(receiver.Spans(), written, protocmp.Transform()); diff != "" {
		t.Error(diff)
	}

	memory := tracetest.NewInMemoryExporter()
	if err := exporter.Export(t.Context(), memory, capture(t)); err != nil || len(memory.GetSpans()) != accepted {
		t.Fatal(len(memory.GetSpans()), err)
	}
	for i, span := range memory.GetSpans() {
		if id := span.SpanContext.SpanID(); !bytes.Equal(id[:], receiver.Spans()[i].GetSpanId()) {
			t.Errorf("span %d, %s, has another id", i, span.Name)
		}
	}
}

func TestSendFailsUnlessAllIsAccepted(t *testing.T) {
	for rejected, want := range map[int64]string{0: "^<nil>$", 9: "^9 spans were not delivered.*too old$"} {
		receiver := (&otlptest.Receiver{Answer: func(otlptest.Request) (*otlptest.Partial, error) {
			return &otlptest.Partial{RejectedSpans: rejected, ErrorMessage: "too old"}, nil
		}}).Start(t)
		accepted, err := exporter.Send(t.Context(), exporter.Config{Endpoint: receiver.URL}, capture(t))
		if accepted != len(receiver.Spans())-int(rejected) || !regexp.MustCompile(want).MatchString(fmt.Sprint(err)) {
			t.Errorf("with %d rejected, %d accepted: %v", rejected, accepted, err)
		}
	}
}

func TestTracesBeforeAnErrorStillGoOut(t *testing.T) {
	broken := errors.New("the disk broke")
	traces := func(yield func(*spans.Trace, error) bool) {
		capture(t)(yield)
		yield(nil, broken)
	}
	receiver := (&otlptest.Receiver{}).Start(t)
	accepted, err := exporter.Send(t.Context(), exporter.Config{Endpoint: receiver.URL}, traces)
	if accepted < 200 || !errors.Is(err, broken) {
		t.Errorf("Send: %d spans, %v", accepted, err)
	}
	var line bytes.Buffer
	err = exporter.WriteJSON(&line, traces)
	if written := len(otlptest.FromJSON(t, line.Bytes()).Spans()); written != accepted || !errors.Is(err, broken) {
		t.Errorf("WriteJSON: %d spans, %v", written, err)
	}
}
