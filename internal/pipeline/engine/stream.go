package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/evidence/join"
)

const (
	// maxLead is how far a stream may be read ahead of one that is still catching up.
	// Its evidence is held meanwhile, so this is little more than the wait for other logs.
	maxLead = 2 * join.OtherLogWait
	// maxStuck is how long a stream that can no longer be read holds up the others.
	maxStuck = 3 * time.Second
)

// A Stream is one log, such as a container's files in order, read by the
// goroutine that drives the engine.
type Stream struct {
	*Parser
	// IsOverdue says that the stream is quiet only because its lines cannot be fetched at present.
	IsOverdue bool

	engine *Engine

	clock      time.Time // of its last evidence
	idleAt     time.Time // when all of it had last been read
	caughtUp   bool      // nothing has been written since
	written    bool      // since the last Tick
	stuckSince time.Time // of the first Tick that found it behind, and not being read

	lag         peak
	idleLogTime time.Time // how far the promptest log had got at idleAt, or zero
	hasToldLag  bool

	order
	checkpoint
}

// Open begins a stream.
func (e *Engine) Open(options Options) *Stream {
	e.opened++
	return e.OpenAgain(e.opened, options)
}

// OpenAgain is Open for a caller that numbers its own streams, so that one which
// has ended can go on.
func (e *Engine) OpenAgain(number int, options Options) *Stream {
	s := &Stream{engine: e, written: true}
	s.Parser = NewParser(number, options, e.Take)
	at, _ := e.find(number)
	e.streams, e.checkpointsValid = slices.Insert(e.streams, at, s), false
	return s
}

func (e *Engine) find(number int) (at int, open bool) {
	return slices.BinarySearchFunc(e.streams, number, func(s *Stream, number int) int {
		return cmp.Compare(s.stream, number)
	})
}

// stream returns the open stream with that number, or nil.
func (e *Engine) stream(number int) *Stream {
	if at, open := e.find(number); open {
		return e.streams[at]
	}
	return nil
}

// Write takes the next bytes of UTF-8 text, cut anywhere. It never fails.
func (s *Stream) Write(text []byte) (int, error) {
	s.Expect()
	s.engine.checkpointsValid = false
	return s.Parser.Write(text)
}

// advance notes how far the stream has got, with an item that it has just given.
func (s *Stream) advance(item evidence.Item) {
	entry := item.Entry()
	// Traffic is handed on in runs, after later lines.
	if item.Traffic == nil || entry.End.After(s.clock) {
		s.clock = entry.End
	}
	switch {
	case item.Traffic != nil:
		s.noteLag(entry.Start, entry.File)
	case item.Operation != nil && item.Operation.Missing == "": // a cut block is handed on late
		s.noteLag(entry.End, entry.File)
	}
}

// Expect says that more of the log is about to be written, so the others should not run ahead.
func (s *Stream) Expect() { s.caughtUp, s.written = false, true }

// Idle says that all of the log has been read at the time now. Call it often.
func (s *Stream) Idle(now time.Time) {
	if s.Size() > 0 {
		s.engine.checkpointsValid = false
	}
	s.scanner.Idle(now)
	s.assembler.Idle(now)
	s.lines.Flush()
	s.idleAt, s.caughtUp = now, true
	if lead := &s.engine.logLead; !lead.since.IsZero() {
		s.idleLogTime = now.Add(lead.value())
	}
}

// Size returns about how many bytes of unfinished lines and blocks the stream holds.
func (s *Stream) Size() int { return s.scanner.Size() + s.assembler.Size() }

// IsAhead reports whether the stream should wait for another to catch up with it.
// Otherwise a backlog's small logs would be over before its large ones began.
func (s *Stream) IsAhead() bool {
	return !s.clock.IsZero() && slices.ContainsFunc(s.engine.streams, func(other *Stream) bool {
		return !other.caughtUp && other.clock.Add(maxLead).Before(s.clock)
	})
}

// End ends the stream. Its evidence still waits for the other streams'.
func (s *Stream) End() {
	s.Parser.Close()
	e := s.engine
	e.streams, e.checkpointsValid = slices.DeleteFunc(e.streams, func(other *Stream) bool { return other == s }), false
}

// Close ends the stream, and hands out what was held from it. Its arrivals still wait for their ends.
func (s *Stream) Close() {
	s.Parser.Close()
	s.engine.calendar.flush(s.engine.takeDated)
	s.engine.join().CloseStream(s.stream)
	s.End()
}

// skipIfStuck takes a stream that nobody reads any more for one that has been read to its end.
func (s *Stream) skipIfStuck(now time.Time) {
	switch {
	case s.written || s.IsAhead():
		s.stuckSince, s.written = time.Time{}, false
	case s.caughtUp:
		if now.Sub(s.idleAt) >= 2*maxStuck { // its reader has stopped calling Idle
			s.idleAt = now
		}
	case s.stuckSince.IsZero(): // counted from now, since the time before may have gone on waiting for a receiver
		s.stuckSince = now
	case now.Sub(s.stuckSince) >= maxStuck:
		s.idleAt, s.caughtUp = now, true
	}
}

// Tick hands out, in Live mode, the traces that no stream can add to any more.
// Call it after each stream has had a turn.
func (e *Engine) Tick(now time.Time) {
	e.now = now
	for _, s := range e.streams {
		if s.written && !s.clock.IsZero() {
			e.logLead.note(s.clock.Sub(now), now)
		}
		s.skipIfStuck(now)
	}
	e.tickArrivals(now)
	if e.Bytes() > 0 {
		e.checkpointsValid = false
	}
	if c := &e.calendar; len(c.undated) > 0 && c.since.IsZero() {
		c.since = now
	} else if len(c.undated) > 0 && now.Sub(c.since) >= join.SameProcessWait {
		c.flush(e.takeDated)
	}

	e.zones.tick(now, &e.coverage.audit, e.warn)
	// A follower's logs never end, so it cannot wait for Close to say that the database's clock is out.
	if joins := e.join().Counts; joins.Skew != 0 && joins.WaitsWithoutCall >= minWaitsWithoutCall && !e.hasExplained {
		e.hasExplained = true
		e.coverage.explainCalls(joins, e.warn)
	}

	var window time.Duration
	if e.ExpectsSeveral || len(e.streams) > 1 {
		window = e.Window
	}
	backlogAt := e.backlogAt()
	e.join().Release(now, func(w join.Wait) bool {
		// What a process prints together is written at once, so by the wall clock the shorter wait is enough.
		quiet := w.For
		if quiet <= join.OtherLogWait {
			quiet = join.SameProcessWait
		}
		return !slices.ContainsFunc(e.streams, func(s *Stream) bool {
			hasMovedOn := s.clock.Sub(w.End) > w.For
			late := window + s.options.Delay
			if s.stream != w.Stream {
				late += e.lagBehind(s, w.Stream)
			}
			hasBeenQuiet := s.idleAt.Sub(w.Since) >= quiet+late
			// Waiting a second for a quiet log would hold back hours of a backlog, and the findings need them in order.
			isLongPast := s.caughtUp && s.options.Delay == 0 && backlogAt.Sub(w.End) > w.For+window+maxLag
			return !hasMovedOn && !hasBeenQuiet && !isLongPast
		})
	})
	e.tickMonitors(now)
	// Only this forgets what was sent, and not every reader asks for checkpoints.
	if len(e.sent) > 0 && !e.checkpointsValid {
		e.updateCheckpoints()
	}
}

// backlogAt returns how far the streams that have more to read have all got. It is zero if there are none.
func (e *Engine) backlogAt() (at time.Time) {
	for _, s := range e.streams {
		if !s.caughtUp && !s.clock.IsZero() && (at.IsZero() || s.clock.Before(at)) {
			at = s.clock
		}
	}
	return at
}
