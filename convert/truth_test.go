package convert_test

import (
	"slices"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

var capturesWithTruth = []string{"v1.29", "v1.30-v4", "v1.31-json", "v1.34"}

func withTruth(t *testing.T, check func(*testing.T, map[*spans.Trace]testlog.Truth)) {
	for _, capture := range capturesWithTruth {
		t.Run(capture, func(t *testing.T) {
			truths := testlog.Truths(t, capture)
			pairs := map[*spans.Trace]testlog.Truth{}
			for _, trace := range testlog.Traces(t, testlog.Read(t, testlog.Capture(capture))) {
				if truth, ok := truths[trace.Root.Attribute(spans.KeyTraceNumber).AsInt64()]; ok {
					pairs[trace] = truth
				}
			}
			if len(pairs) != len(truths) {
				t.Fatalf("%d of %d blocks found", len(pairs), len(truths))
			}
			check(t, pairs)
		})
	}
}

func TestNestedOperationsEndWhenTheyReallyDid(t *testing.T) {
	withTruth(t, func(t *testing.T, pairs map[*spans.Trace]testlog.Truth) {
		var right, all, timedOut int
		for trace, truth := range pairs {
			for _, op := range truth.Operations {
				for span := range trace.All() {
					if kube.PrintedName(span) != op.Name || span.Attribute("UID").AsString() != op.UID ||
						span.Start.Sub(time.Unix(0, op.Start)).Abs() > 10*time.Millisecond {
						continue
					}
					if off := span.End.Sub(time.Unix(0, op.End)).Abs(); off <= 10*time.Millisecond {
						right++
					} else {
						t.Logf("%s in %s is off by %v", span.Name, trace.ID, off)
					}
					if op.UID != "" && time.Duration(op.End-op.Start) >= 3*time.Second {
						timedOut++
						if span.Duration().Round(50*time.Millisecond) != 3*time.Second || span.Error == "" {
							t.Errorf("a webhook that timed out lasts %v, with error %q", span.Duration(), span.Error)
						}
					}
					break
				}
				all++
			}
		}
		t.Logf("%d of %d end within 10ms", right, all)
		if 100*right < 98*all || timedOut == 0 {
			t.Errorf("%d of %d end within 10ms, and %d webhooks timed out", right, all, timedOut)
		}
	})
}

func TestCauseIsTheOneThatTookMostTime(t *testing.T) {
	withTruth(t, func(t *testing.T, pairs map[*spans.Trace]testlog.Truth) {
		var right, wrong, all int
		for trace, truth := range pairs {
			for cause, ms := range truth.CauseMS {
				if 100*ms < 60*time.Duration(truth.End-truth.Start).Milliseconds() {
					continue
				}
				all++
				if got := kube.CauseOf(trace.Root); got == spans.Cause(cause) {
					right++
				} else if got != spans.Unknown {
					wrong++
					t.Logf("%s: %s, want %s", trace.ID, got, cause)
				}
			}
		}
		t.Logf("%d right and %d wrong of %d", right, wrong, all)
		if all == 0 || 100*right < 90*all || 100*wrong > 2*all {
			t.Errorf("%d right and %d wrong of %d", right, wrong, all)
		}
	})
}

func countSpans(traces []*spans.Trace) (blocks, operations, steps int) {
	for _, trace := range traces {
		for span := range trace.All() {
			switch {
			case span.Attribute(spans.KeyTraceNumber).AsInt64() != 0:
				blocks++
			case kube.IsStep(span):
				steps++
			default:
				operations++
			}
		}
	}
	return blocks, operations, steps
}

func TestCapturesGiveAllTheirBlocks(t *testing.T) {
	for capture, want := range map[string]int{
		"v1.18": 146, "v1.21": 147, "v1.25": 146, "v1.29": 56, "v1.30-v4": 55, "v1.31-json": 57, "v1.31-quiet": 0, "v1.34": 84,
		"before": 37, "before-again": 37, "after": 38,
	} {
		if got, _, _ := countSpans(testlog.Traces(t, testlog.Read(t, testlog.Capture(capture)))); got != want {
			t.Errorf("%s: %d blocks, want %d", capture, got, want)
		}
	}
}

func TestLogsFromCIRuns(t *testing.T) {
	for name, want := range map[string]struct {
		blocks, operations, steps int
		slowest, auditID          string
		took                      time.Duration
	}{
		"one-line-large.txt":  {362, 204, 354, "Get", "96a93a9f-2870-475f-b393-dcd279320ea4", 8003884231},
		"one-line-medium.txt": {15, 9, 18, "Get", "c585a214-470f-4898-af60-3b7a0e6cfecd", 690108779},
		"one-line-small.txt":  {8, 2, 10, "GuaranteedUpdate etcd3", "", 935086507},
		"plain.txt":           {39, 20, 46, "List(recursive=true) etcd3", "", 3474020166},
	} {
		traces := testlog.Traces(t, testlog.Read(t, testlog.CI(t, name)))
		got := want
		got.blocks, got.operations, got.steps = countSpans(traces)
		root := slices.MaxFunc(traces, func(a, b *spans.Trace) int { return int(a.Duration() - b.Duration()) }).Root
		got.slowest, got.auditID, got.took = kube.PrintedName(root), root.Attribute(spans.KeyAuditID).AsString(), root.Duration()
		if got != want || len(traces) != want.blocks {
			t.Errorf("%s: %d traces with %+v, want %+v", name, len(traces), got, want)
		}
		for _, trace := range traces {
			if trace.Root.Resource.Len() != 1 {
				t.Errorf("%s: the text between blocks was taken for a source: %v", name, trace.Root.Resource.ToSlice())
			}
		}
	}
}
