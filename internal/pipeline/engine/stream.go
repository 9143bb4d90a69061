package engine

import (
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence/join"
)

// A Linker is the second half of a stream. It drops repeats, joins, and hands
// traces to its engine, so an engine's Linkers must take turns.
type Linker struct {
	engine *Engine
	joiner join.Joiner
}

// NewLinker returns a Linker for the findings of one Parser.
func (e *Engine) NewLinker() *Linker {
	return &Linker{engine: e, joiner: join.Joiner{Emit: e.emit, Joined: &e.Counts.Joined, Ambiguous: &e.Counts.Ambiguous}}
}

// Take takes the next finding, once it is built.
func (l *Linker) Take(f Finding) {
	switch {
	case f.warning != nil:
		l.engine.warn(*f.warning)
	case f.note != nil:
		l.joiner.AddNote(f.note)
	case l.engine.admit(f.block):
		l.joiner.Add(f.block)
	}
}

// Close hands out the traces that were waiting for more of the log.
func (l *Linker) Close() { l.joiner.Close() }

// A Stream is one log, such as a container's files in order, read by the
// goroutine that drives the engine.
type Stream struct {
	*Parser
	linker *Linker

	// sent holds, in order and apart, the stretches that traces were made from.
	sent []stretch
}

type stretch struct{ first, last int64 }

// Open begins a stream.
func (e *Engine) Open(options Options) *Stream {
	s := &Stream{linker: e.NewLinker()}
	s.Parser = NewParser(options, func(f Finding) { s.linker.Take(s.Build(f)) })
	s.assembler.Delay, s.linker.joiner.Delay = options.Delay, options.Delay
	s.linker.joiner.Emit = func(b *join.Block) {
		s.remember(stretch{b.First, b.Last})
		e.emit(b)
	}
	return s
}

func (s *Stream) remember(next stretch) {
	const maxStretches = 1024
	from := len(s.sent)
	for from > 0 && s.sent[from-1].last >= next.first {
		from--
	}
	to := from
	for ; to < len(s.sent) && s.sent[to].first <= next.last; to++ {
		next = stretch{min(next.first, s.sent[to].first), max(next.last, s.sent[to].last)}
	}
	s.sent = slices.Replace(s.sent, from, to, next)
	if len(s.sent) > maxStretches {
		// Merging can only move Held earlier, which is safe.
		s.sent[0].last = s.sent[maxStretches/2].last
		s.sent = slices.Delete(s.sent, 1, maxStretches/2+1)
	}
}

// Idle says that all of the log has been read at the time now. Blocks that the
// log's own time has not moved on are then handed out by age, so call it often.
func (s *Stream) Idle(now time.Time) {
	s.scanner.Idle(now)
	s.assembler.Idle(now)
	s.linker.joiner.Idle(now)
}

// Held returns an offset, counted over all the bytes written, at which reading
// can begin again: every trace before it has been handed out, and every trace
// after it will come out the same.
func (s *Stream) Held() int64 {
	held := min(s.scanner.Held(), s.assembler.Held(), s.linker.joiner.Held())
	s.sent = slices.DeleteFunc(s.sent, func(sent stretch) bool { return sent.last < held })
	if len(s.sent) > 0 {
		held = min(held, s.sent[0].first)
	}
	return held
}

// Close ends the stream, and hands out all that it holds.
func (s *Stream) Close() {
	s.Parser.Close()
	s.linker.Close()
}
