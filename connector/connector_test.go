package klog2otelconnector_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/klog2otel/klog2otel/convert"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

var errFull = errors.New("the queue is full")

func (r *rig) isRefused(logs plog.Logs) {
	r.t.Helper()
	if err := r.ConsumeLogs(r.t.Context(), logs); !errors.Is(err, errFull) || consumererror.IsPermanent(err) {
		r.t.Fatalf("got %v, want the consumer's error", err)
	}
}

func TestARefusedBatchThatSplitsTwoBlocksIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := block(1) + block(2) + block(3) + block(4)
		all, r := lines(log), newRig(t)
		r.send(batch(nil, all[:2]...))
		r.refuse(errFull)
		for range 20 {
			r.isRefused(batch(nil, all[2:14]...))
			pass(30 * time.Second)
		}
		r.answerWith(nil)
		pass(15 * time.Second) // the receiver is still backing off
		r.send(batch(nil, all[2:14]...), batch(nil, all[14:]...))
		pass(6 * time.Second)
		r.has(converted(t, log, convert.Options{}))
		r.counts(map[string]int64{"blocks": 4, "repeats": 0, "warnings": 0, "dropped_spans": 0})
	})
}

// Whatever is refused and whenever, a receiver that retries gets each span
// through exactly once.
func TestRandomOutages(t *testing.T) {
	for _, capture := range []string{"v1.18", "v1.25", "v1.34"} {
		log := testlog.Read(t, testlog.Capture(capture))
		want := converted(t, log, convert.Options{})
		for seed := range uint64(8) {
			synctest.Test(t, func(t *testing.T) {
				r, refused := newRig(t), 0
				fate, pauses := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
				r.answerWith(func(context.Context, ptrace.Traces) error { return []error{nil, errFull, errFull}[fate.IntN(3)] })
				for _, logs := range batches(nil, log, 1+3*int(seed)) {
					for ; r.ConsumeLogs(t.Context(), logs) != nil; refused++ {
						pass(time.Duration(pauses.IntN(45_000)) * time.Millisecond)
					}
				}
				if r.answerWith(nil); refused == 0 {
					t.Error("nothing was refused")
				}
				r.finish(want)
			})
		}
	}
}

func TestNothingIsReadDuringAnOutageAndNoResendIsNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.refuse(errFull)
		for n := 1; n < 100; n += 2 {
			r.isRefused(batch(nil, block(n), block(n+1)))
		}
		r.counts(map[string]int64{"blocks": 2})
		r.answerWith(nil)
		pass(time.Second)
		r.has(converted(t, block(1), convert.Options{}))
		pass(70 * time.Second)
		r.has(converted(t, block(1)+block(2), convert.Options{}))
	})
}

func TestWhatLeavesByAgeSurvivesAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.refuse(errFull)
		r.send(batch(nil, block(1)))
		pass(time.Hour)
		r.answerWith(nil)
		pass(time.Second)
		r.has(converted(t, block(1), convert.Options{}))
	})
}

func TestAPermanentErrorDropsOnlyItsBatch(t *testing.T) {
	r := newRig(t)
	r.refuse(consumererror.NewPermanent(errFull))
	if err := r.ConsumeLogs(t.Context(), batch(nil, block(1), block(2))); !consumererror.IsPermanent(err) {
		t.Fatalf("got %v, want a permanent error", err)
	}
	r.answerWith(nil)
	r.finish(converted(t, block(2), convert.Options{}))
	r.counts(map[string]int64{"dropped_spans": 3})
}

func TestOnlyTheFailedPartIsTriedAgain(t *testing.T) {
	r := newRig(t)
	r.answerWith(func(_ context.Context, traces ptrace.Traces) error {
		traces.ResourceSpans().RemoveIf(func(some ptrace.ResourceSpans) bool {
			n, _ := some.Resource().Attributes().Get("pod")
			return n.Int() == 1
		})
		return consumererror.NewTraces(errFull, traces)
	})
	r.send(batch(pod(1), block(1)))
	both := batch(pod(1), block(2))
	batch(pod(2), block(1), block(2)).ResourceLogs().MoveAndAppendTo(both.ResourceLogs())
	r.isRefused(both)
	r.answerWith(nil)
	r.finish(append(converted(t, block(2), inPod(1)), converted(t, block(1)+block(2), inPod(2))...))
}

func TestLogsOfASenderThatGaveUpAreNotRead(t *testing.T) {
	r, all := newRig(t), lines(block(1))
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	r.send(batch(nil, all[0]))
	if err := r.ConsumeLogs(gone, batch(nil, all[1])); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	r.send(batch(nil, all[1]), batch(nil, all[2:]...))
	r.finish(converted(t, block(1), convert.Options{}))
}

func TestASendersHeadersStayBehind(t *testing.T) {
	r := newRig(t)
	r.answerWith(func(ctx context.Context, _ ptrace.Traces) error {
		if tenant := client.FromContext(ctx).Metadata.Get("tenant"); tenant != nil {
			t.Errorf("the traces carry the tenant %v", tenant)
		}
		return nil
	})
	ctx := client.NewContext(t.Context(), client.Info{Metadata: client.NewMetadata(map[string][]string{"tenant": {"a"}})})
	must(t, r.ConsumeLogs(ctx, batch(nil, block(1), block(2))))
	r.finish(converted(t, block(1)+block(2), convert.Options{}))
}

func TestShutdownSaysWhatIsLost(t *testing.T) {
	r := newRig(t)
	r.refuse(errFull)
	r.send(batch(nil, block(1)))
	if err := r.Shutdown(t.Context()); !errors.Is(err, errFull) || !strings.Contains(err.Error(), "3 spans") {
		t.Errorf("got %v", err)
	}
	r.counts(map[string]int64{"dropped_spans": 3})
}

func TestShutdownInterruptsABlockedConsumer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.answerWith(func(ctx context.Context, _ ptrace.Traces) error {
			r.answer = nil
			<-ctx.Done()
			return ctx.Err()
		})
		r.send(batch(nil, block(1)))
		pass(time.Minute)
		r.finish(converted(t, block(1), convert.Options{}))
	})
}
