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

	klog2otelconnector "github.com/klog2otel/klog2otel/connector"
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
		r.refuse(errFull)
		r.send(batch(nil, block(0)))
		pass(4 * time.Second)
		r.send(batch(nil, all[:2]...))
		pass(2 * time.Second) // until the first block has left
		for range 20 {
			r.isRefused(batch(nil, all[2:14]...))
			pass(30 * time.Second)
		}
		r.answerWith(nil)
		pass(15 * time.Second) // the receiver is still backing off
		r.send(batch(nil, all[2:14]...), batch(nil, all[14:]...))
		pass(6 * time.Second)
		r.has(converted(t, block(0)+log, convert.Options{}))
		r.counts(map[string]int64{"blocks": 5, "repeats": 0, "warnings": 0, "dropped_spans": 0})
	})
}

// Whatever is refused and whenever, a receiver that retries gets each span
// through exactly once.
func TestRandomOutages(t *testing.T) {
	for _, capture := range []string{"v1.18", "v1.25", "v1.34"} {
		log := testlog.Read(t, testlog.Capture(capture))
		want, refused := converted(t, log, convert.Options{}), 0
		for seed := range uint64(8) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t)
				fate, pauses := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
				r.answerWith(func(context.Context, ptrace.Traces) error { return []error{nil, errFull, errFull}[fate.IntN(3)] })
				for _, logs := range batches(nil, log, 1+3*int(seed)) {
					for ; r.ConsumeLogs(t.Context(), logs) != nil; refused++ {
						pass(time.Duration(pauses.IntN(45_000)) * time.Millisecond)
					}
					pass(time.Second)
				}
				r.answerWith(nil)
				r.finish(want)
			})
		}
		if refused < 20 {
			t.Errorf("%s: only %d batches were refused", capture, refused)
		}
	}
}

func TestNothingIsReadDuringAnOutageAndNoResendIsNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.refuse(errFull)
		r.send(batch(nil, block(1)))
		pass(4 * time.Second)
		r.send(batch(nil, block(2)))
		pass(2 * time.Second)
		for n := 3; n < 100; n += 2 {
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
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.refuse(consumererror.NewPermanent(errFull))
		r.send(batch(nil, block(1)))
		pass(6 * time.Second)
		r.answerWith(nil)
		r.send(batch(nil, block(2)))
		r.finish(converted(t, block(2), convert.Options{}))
		r.counts(map[string]int64{"dropped_spans": 3})
	})
}

func TestOnlyTheFailedPartIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.answerWith(func(_ context.Context, traces ptrace.Traces) error {
			traces.ResourceSpans().RemoveIf(func(some ptrace.ResourceSpans) bool {
				n, _ := some.Resource().Attributes().Get("pod")
				return n.Int() == 1
			})
			return consumererror.NewTraces(errFull, traces)
		})
		r.send(batch(pod(1), block(1)), batch(pod(2), block(2)))
		pass(6 * time.Second)
		r.isRefused(batch(pod(1), block(3)))
		r.answerWith(nil)
		r.finish(converted(t, block(2), inPod(2)))
	})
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
	// With room for one source, the second flushes the first during the call.
	r := newRig(t, func(c *klog2otelconnector.Config) { c.MaxSources = 1 })
	r.answerWith(func(ctx context.Context, _ ptrace.Traces) error {
		if tenant := client.FromContext(ctx).Metadata.Get("tenant"); tenant != nil {
			t.Errorf("the traces carry the tenant %v", tenant)
		}
		return nil
	})
	ctx := client.NewContext(t.Context(), client.Info{Metadata: client.NewMetadata(map[string][]string{"tenant": {"a"}})})
	both := batch(pod(1), block(1), lines(block(2))[0])
	batch(pod(2), block(1), lines(block(2))[0]).ResourceLogs().MoveAndAppendTo(both.ResourceLogs())
	if must(t, r.ConsumeLogs(ctx, both)); len(r.got()) == 0 {
		t.Error("no trace left during the call")
	}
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

func TestShutdownDoesNotRepeatABatchOnItsWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		arrived := make(chan struct{})
		// The backend has the spans at once, and its answer takes a second.
		r.answerWith(func(ctx context.Context, traces ptrace.Traces) error {
			r.answer = nil
			close(arrived)
			select {
			case <-time.After(time.Second):
				return nil
			case <-ctx.Done():
				r.accepted = append(r.accepted, traces)
				return ctx.Err()
			}
		})
		r.send(batch(nil, block(1)))
		<-arrived
		r.finish(converted(t, block(1), convert.Options{}))
	})
}
