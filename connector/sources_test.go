package klog2otelconnector_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"

	klog2otelconnector "github.com/klog2otel/klog2otel/connector"
	"github.com/klog2otel/klog2otel/convert"
)

func pod(n int) map[string]any { return map[string]any{"pod": n} }

func inPod(n int) convert.Options {
	return convert.Options{Resource: []attribute.KeyValue{attribute.Int("pod", n)}}
}

func TestTheLastBlockLeavesByAgeAmidOtherLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.send(batch(nil, block(1)))
		for range 6 {
			r.has(nil)
			r.send(batch(nil, "I0310 09:00:02.000000 1 httplog.go:132] HTTP"))
			pass(time.Second)
		}
		r.has(converted(t, block(1), convert.Options{}))
		r.counts(map[string]int64{"sources": 0, "held_bytes": 0})
	})
}

func TestLinesMayBeLateByMaxDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := block(1) + `E0310 09:00:01.000500 1 wrap.go:53] "Timeout or abort while handling" auditID="00000000-0000-4000-8000-000000000001"` + "\n"
		r := newRig(t, func(c *klog2otelconnector.Config) { c.MaxDelay = 2 * time.Minute })
		for _, logs := range batches(nil, log, 1) {
			r.send(logs)
			pass(2 * time.Minute)
		}
		r.has(converted(t, log, convert.Options{}))
		if !strings.Contains(strings.Join(r.got(), "\n"), "timeout or abort") {
			t.Error("the line after the block did not fail it")
		}
	})
}

func TestUnfinishedBlocksLeaveByAge(t *testing.T) {
	head := strings.Join(lines(block(1))[:2], "")
	for name, c := range map[string]struct {
		log  string
		wait time.Duration
	}{
		"no END":         {head, 15 * time.Second},
		"no end of line": {"2026-03-10T09:00:01.000000Z stderr P " + lines(block(1))[0], 80 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t)
				r.send(batch(nil, lines(c.log)...))
				pass(c.wait)
				r.has(converted(t, c.log, convert.Options{}))
				r.counts(map[string]int64{"warnings": 1, "sources": 0})
			})
		})
	}
}

func TestTooManySourcesFlushTheOneSilentLongest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c *klog2otelconnector.Config) { c.MaxSources = 2 })
		r.send(batch(pod(1), lines(block(1))[:1]...), batch(pod(2), block(2), lines(block(4))[0]))
		pass(time.Second)
		r.send(batch(pod(1), lines(block(1))[1:2]...))
		for other := range 100 {
			r.send(batch(pod(100+other), "no block here"))
		}
		r.has(nil)
		r.send(batch(pod(3), lines(block(3))[0]))
		flushed := converted(t, block(2)+lines(block(4))[0], inPod(2))
		r.has(flushed)
		r.counts(map[string]int64{"sources": 2, "evictions": 1})
		r.send(batch(pod(1), lines(block(1))[2:]...), batch(pod(3), lines(block(3))[1:]...))
		r.finish(slices.Concat(converted(t, block(1), inPod(1)), flushed, converted(t, block(3), inPod(3))))
	})
}

func TestTooMuchTextFlushesTheLargestSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c *klog2otelconnector.Config) { c.MaxHeldMiB = 1 })
		r.send(batch(pod(0), lines(block(1))[:2]...))
		const endless = 300
		for n := range endless {
			r.send(batch(pod(1+n%3), fmt.Sprintf(`Trace[%d]: "x" a:%s (10-Mar-2026 09:00:00.000) (total time: 900ms):`, n, strings.Repeat("a", 10_000))))
			if held := r.metric("held_bytes"); held == 0 || held > 1<<20 {
				t.Fatalf("%d bytes are held", held)
			}
		}
		r.send(batch(pod(0), lines(block(1))[2:]...))
		must(t, r.Shutdown(t.Context()))
		got, small := r.got(), converted(t, block(1), inPod(0))
		if r.metric("evictions") == 0 || len(got) != endless+len(small) || !slices.Equal(got[:len(small)], small) {
			t.Errorf("%d evictions left %d spans, or harmed the small source", r.metric("evictions"), len(got))
		}
	})
}
