// Package engine chains the stages of conversion:
//
//	bytes → pieces → blocks → spans → join → traces
//
// It is fed, and it is told the time, so that one engine serves a batch run, a
// follower and the Collector alike. It starts no goroutine and holds no lock.
package engine

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/evidence/join"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

// Options say how the text of a stream is read.
type Options struct {
	// Location is the zone of the log's times. If it is nil, a wrapper's stamp
	// may reveal the zone, and otherwise it is UTC.
	Location *time.Location

	// Resource is added to every span's, and wins over what the log says.
	Resource []attribute.KeyValue

	KeepText bool

	// Delay is how late a line may reach a Stream. Idle waits that much longer.
	Delay time.Duration

	// Realm keeps streams apart: a block only repeats one of its own realm.
	Realm uint64
}

// A Warning is about a place in a log. The rest of the log is unharmed.
type Warning struct {
	File  string
	Line  int
	Cause string // one of a few fixed phrases, which quote nothing from the log
}

// Counts say what an engine has seen.
type Counts struct {
	Blocks    int // without repeats
	Repeats   int
	Joined    int // blocks put under another
	Ambiguous int // blocks and lines left unjoined because several matches fitted
	Warnings  int
}

// An Engine turns any number of streams into traces.
type Engine struct {
	Trace func(*spans.Trace)
	Warn  func(Warning)

	// Batch says that the inputs are finite. An incomplete block then waits
	// for Close, in case another input has all of it.
	Batch bool

	// NoIDs leaves [spans.Trace.Identify] to the caller.
	NoIDs bool

	Counts Counts

	seen       recent
	incomplete []*join.Block
}

// maxIncomplete bounds the incomplete blocks that wait for a better copy.
const (
	maxIncomplete      = 1000
	maxIncompleteBytes = 8 << 10 // each
)

func (e *Engine) warn(w Warning) {
	e.Counts.Warnings++
	e.Warn(w)
}

// admit counts a block, and reports whether it is new.
func (e *Engine) admit(b *join.Block) bool {
	key := b.Key
	if b.Missing != "" && !e.seen.has(key) {
		key = ^key // so that a whole copy is still new
	}
	if !e.seen.add(key) {
		e.Counts.Repeats++
		return false
	}
	e.Counts.Blocks++
	return true
}

func (e *Engine) emit(b *join.Block) {
	if !e.Batch || b.Missing == "" || b.Bytes > maxIncompleteBytes {
		e.finish(b)
		return
	}
	if e.incomplete = append(e.incomplete, b); len(e.incomplete) > maxIncomplete {
		e.finish(e.incomplete[0])
		e.incomplete = slices.Delete(e.incomplete, 0, 1)
	}
}

func (e *Engine) finish(b *join.Block) {
	if b.Missing != "" {
		if e.seen.has(b.Key) {
			e.Counts.Blocks--
			e.Counts.Repeats++
			return
		}
		e.warn(Warning{b.Origin.File, b.Origin.Line, "block is incomplete: " + b.Missing})
	}
	t := &spans.Trace{Root: b.Root, File: b.Origin.File, Line: b.Origin.Line, Text: b.Text}
	kube.Finish(t, kube.Shares(t.Root))
	if !e.NoIDs {
		t.Identify()
	}
	e.Trace(t)
}

// Close hands out what a Batch has kept back. Close the streams first.
func (e *Engine) Close() {
	for _, b := range e.incomplete {
		e.finish(b)
	}
	e.incomplete = nil
}
