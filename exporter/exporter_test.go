package exporter_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"iter"
	"math"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/klog2otel/klog2otel/convert"
	"github.com/klog2otel/klog2otel/exporter"
	"github.com/klog2otel/klog2otel/internal/testing/otlptest"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

type partial = collectorpb.ExportTracePartialSuccess

const captureSpans = 249

func capture(t *testing.T) iter.Seq2[*spans.Trace, error] {
	return convert.Traces(strings.NewReader(testlog.Read(t, testlog.Capture("v1.29"))), convert.Options{Resource: []attribute.KeyValue{
		attribute.Float64("ratio", 0.5), attribute.Float64("limit", math.Inf(1)), attribute.Bool("test", true), attribute.String("odd", "\x01\"\\\u2028"),
	}})
}

// bulky yields n traces of three spans and about 100 KiB each.
func bulky(n int, taken *atomic.Int64) iter.Seq2[*spans.Trace, error] {
	return func(yield func(*spans.Trace, error) bool) {
		for i := range n {
			log := fmt.Sprintf(`Trace[%d]: "x" (10-Mar-2026 09:00:00.000) (total time: 9ms): `, i) +
				strings.Repeat(fmt.Sprintf(`Trace[%d]: ---"y" a:%s 1ms (09:00:00.001) `, i, strings.Repeat("z", 50_000)), 2) + fmt.Sprintf(`Trace[%d]: [9ms] [9ms] END`, i)
			for trace, err := range convert.Traces(strings.NewReader(log), convert.Options{}) {
				if taken.Add(1); !yield(trace, err) {
					return
				}
			}
		}
	}
}

func overBoth(t *testing.T, test func(t *testing.T, send func(*otlptest.Receiver, iter.Seq2[*spans.Trace, error]) (int, error))) {
	for _, protocol := range []string{"grpc", "http/protobuf"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			test(t, func(r *otlptest.Receiver, traces iter.Seq2[*spans.Trace, error]) (int, error) {
				return exporter.Send(t.Context(), exporter.Config{Endpoint: r.Start(t).URL, Protocol: protocol}, traces)
			})
		})
	}
}

type sendFunc = func(*otlptest.Receiver, iter.Seq2[*spans.Trace, error]) (int, error)

func TestJSONAndTheSDKSayWhatProtobufDoes(t *testing.T) {
	var sent *collectorpb.ExportTraceServiceRequest
	receiver := (&otlptest.Receiver{Answer: func(r otlptest.Request) (*partial, error) {
		sent = r.ExportTraceServiceRequest
		return nil, nil
	}}).Start(t)
	if n, err := exporter.Send(t.Context(), exporter.Config{Endpoint: receiver.URL}, capture(t)); n != captureSpans || err != nil {
		t.Fatal(n, err)
	}
	want := receiver.Spans()

	var line bytes.Buffer
	if err := exporter.WriteJSON(&line, capture(t)); err != nil {
		t.Fatal(err)
	}
	asProtoJSON := regexp.MustCompile(`Id":"[0-9a-f]+`).ReplaceAllFunc(line.Bytes(), func(field []byte) []byte {
		id, _ := hex.DecodeString(string(field[5:]))
		return base64.StdEncoding.AppendEncode([]byte(`Id":"`), id)
	})
	written := &collectorpb.ExportTraceServiceRequest{}
	if err := protojson.Unmarshal(asProtoJSON, written); err != nil || !proto.Equal(sent, written) {
		t.Error(err, cmp.Diff(sent, written, protocmp.Transform()))
	}

	viaSDK := (&otlptest.Receiver{}).Start(t)
	sdk, err := otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL(viaSDK.URL+"/v1/traces"))
	if err == nil {
		err = exporter.Export(t.Context(), sdk, capture(t))
	}
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, viaSDK.Spans(), protocmp.Transform(), protocmp.IgnoreFields(&tracepb.Span{}, "flags"), protocmp.IgnoreEmptyMessages()); diff != "" {
		t.Error(diff)
	}
}

func TestOutagesAndThrottlingAreRetried(t *testing.T) {
	overBoth(t, func(t *testing.T, send sendFunc) {
		wait, _ := status.New(codes.ResourceExhausted, "wait").WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(time.Second)})
		answers := []error{wait.Err(), status.Error(codes.Unavailable, "down"), status.Error(codes.ResourceExhausted, "RATE_LIMITED: ingestion rate limit"), nil}
		var times []time.Time
		receiver := &otlptest.Receiver{Answer: func(otlptest.Request) (*partial, error) {
			times = append(times, time.Now())
			return nil, answers[len(times)-1]
		}}
		if n, err := send(receiver, capture(t)); n != captureSpans || err != nil || len(receiver.Spans()) != captureSpans {
			t.Errorf("%d accepted, %d stored: %v", n, len(receiver.Spans()), err)
		}
		if waited := times[1].Sub(times[0]); waited < time.Second {
			t.Errorf("asked to wait 1s, it waited %v", waited)
		}
	})
}

func TestRefusalsAreCountedAndNotResent(t *testing.T) {
	for name, c := range map[string]struct {
		partial  *partial
		err      error
		accepted int
		message  string
	}{
		"partial success": {partial: &partial{RejectedSpans: 9, ErrorMessage: "too old"}, accepted: captureSpans - 9, message: "9 spans were not delivered.*too old"},
		"only a warning":  {partial: &partial{ErrorMessage: "deprecated (5 spans rejected)"}, accepted: captureSpans, message: "^<nil>$"},
		"for good":        {err: status.Error(codes.InvalidArgument, "bad tenant"), message: "249 spans were not delivered.*bad tenant"},
	} {
		t.Run(name, func(t *testing.T) {
			overBoth(t, func(t *testing.T, send sendFunc) {
				var calls atomic.Int64
				n, err := send(&otlptest.Receiver{Answer: func(otlptest.Request) (*partial, error) {
					calls.Add(1)
					return c.partial, c.err
				}}, capture(t))
				if n != c.accepted || calls.Load() != 1 || !regexp.MustCompile(c.message).MatchString(fmt.Sprint(err)) {
					t.Errorf("%d accepted in %d calls: %v", n, calls.Load(), err)
				}
			})
		})
	}
}

func TestSlowReceiverSlowsTheReading(t *testing.T) {
	overBoth(t, func(t *testing.T, send sendFunc) {
		const traces, mostAhead = 100, 40
		var taken, stored atomic.Int64
		var turn sync.Mutex
		n, err := send(&otlptest.Receiver{Discard: true, Answer: func(r otlptest.Request) (*partial, error) {
			turn.Lock()
			defer turn.Unlock()
			time.Sleep(20 * time.Millisecond)
			if size, ahead := proto.Size(r), taken.Load()-stored.Load()/3; size > 256<<10 || ahead > mostAhead {
				t.Errorf("a batch of %d bytes, with %d traces read ahead", size, ahead)
			}
			stored.Add(int64(len(r.Spans())))
			return nil, nil
		}}, bulky(traces, &taken))
		if n != 3*traces || stored.Load() != 3*traces || err != nil {
			t.Errorf("%d accepted, %d stored: %v", n, stored.Load(), err)
		}
	})
}
