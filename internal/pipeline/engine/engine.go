// Package engine is the one pipeline from bytes to traces:
//
//	bytes → lines → evidence → join → causes → redaction → ids → filter → shift
//
// A stream is one log, such as a container's rotated files in order. A [Parser]
// turns one stream's bytes into evidence, and an [Engine] does the rest for all
// streams together: it gives each item its year and zone (calendar.go, offsets.go),
// sees that each request counts once (admit.go, servers.go), finds the requests that
// never ended (unfinished.go), and says when the joiner has waited long enough
// (stream.go, lag.go). Data passes each stage once.
//
// The engine is fed, and it is told the time, so that it serves the library, a
// batch run, a follower and the Collector alike. It starts no goroutine and
// holds no lock.
package engine

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/evidence/join"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/pipeline/filter"
	"github.com/klog2otel/klog2otel/internal/pipeline/redact"
	"github.com/klog2otel/klog2otel/internal/request"
	"github.com/klog2otel/klog2otel/internal/source"
	"github.com/klog2otel/klog2otel/spans"
)

// A Mode says when evidence has waited long enough to become a trace.
type Mode uint8

const (
	// Sequential is for one stream: when the log's own time has moved on.
	Sequential Mode = iota
	// Finite is for logs that are all there already: when memory is needed. So
	// logs that fit may come in any order.
	Finite
	// Live is for logs that grow: when [Engine.Tick] finds that every stream has
	// moved on, or has been quiet.
	Live
)

// An Engine turns any number of streams into traces. Set its fields first.
type Engine struct {
	Mode Mode
	// Trace receives the traces that pass the Filter, moved by Shift.
	Trace func(*spans.Trace)
	Warn  func(Warning)
	// Inform is told what the engine has concluded about a log, such as its zone. It may be nil.
	Inform   func(Warning)
	Observer Observer
	// Diagnosis, if it is not nil, is fed all that the logs hold. Each trace then
	// waits until it is judged, so that its facts say which findings harmed it.
	// The streams' Options must ask for samples.
	Diagnosis *findings.Diagnosis
	Findings  FindingOptions

	Filter *filter.Filter // nil passes all
	Shift  time.Duration
	// Redactor hides names from Trace and the Observer. The Filter and Warn get
	// the real ones. It may be nil.
	Redactor *redact.Redactor
	// NoIDs leaves [spans.Trace.Identify] to a caller that needs few ids, and exports nothing.
	NoIDs bool
	// MaxBytes bounds the memory for evidence that waits. 0 is [DefaultMaxBytes].
	MaxBytes int
	// Window is how much later than another a log may be written, in Live mode.
	// It counts while several streams are open, or always if ExpectsSeveral.
	Window         time.Duration
	ExpectsSeveral bool

	counts                 Counts
	joiner                 *join.Joiner
	coverage               coverage
	zones                  zoneCheck
	calendar               calendar
	logs                   processLogs
	servers                servers
	unfinished             unfinished
	localEnds, auditedEnds requestEnds

	// seenItems has the keys of operations, requests, events and roots, and
	// seenRequests the keys of samples and the audit-ids of requests that have ended.
	seenItems, seenRequests keySet
	hasExplained            bool // why the database's calls do not join, in Live mode
	hasRoots                [rootKinds]bool
	hasAuditedEnds          bool

	warned      map[Warning]bool // by warnOnce
	incomplete  []*join.Result   // see maxIncomplete
	lastProcess *source.Process  // see shownProcess

	chosenFindings     map[string]bool // the ids of those that harmed a chosen request
	clusters           map[string]*cluster
	hasTooManyClusters bool
	monitorsTicked     time.Time

	now              time.Time // of the last Tick
	logLead          peak      // of the promptest log's time over that of the Ticks
	streams          []*Stream // that are open
	opened           int
	sent             [][]evidence.Extent // see checkpoint.go
	sentEarlier      []evidence.Extent
	checkpointsValid bool // nothing has changed since they were worked out
}

// DefaultMaxBytes holds some 6,000 blocks or 12,000 audit events.
const DefaultMaxBytes = 24 << 20

// A Warning is about a place in a log. The rest of the log is unharmed.
type Warning struct {
	File  string
	Line  int
	Cause string // one of a few fixed phrases, which quote nothing from the log
}

// Counts say what an engine has seen. Only Repeats includes repeats.
type Counts struct {
	Blocks, AuditEvents, HTTPLines int
	Calls                          int // of etcd or kine
	Events, Starts                 int // a server's start is counted apart, since every log has one
	Repeats, Warnings              int
	Skipped                        int // records that were cut or damaged
	Traces, Chosen                 int
	Joins                          join.Counts
}

// Known reports whether the logs held anything that could be read.
func (c Counts) Known() bool { return c.Blocks+c.AuditEvents+c.HTTPLines+c.Calls+c.Events > 0 }

// Counts returns the counts so far.
func (e *Engine) Counts() Counts {
	counts := e.counts
	counts.Joins = e.join().Counts
	return counts
}

// Bytes estimates the memory for evidence that waits. It is zero only if none does.
func (e *Engine) Bytes() int { return e.join().Bytes() + len(e.calendar.undated) + e.unfinished.count }

func (e *Engine) join() *join.Joiner {
	if e.joiner == nil {
		e.joiner = &join.Joiner{Emit: e.emit, Warn: e.warn, Finite: e.Mode == Finite}
		e.seenItems.spills, e.seenRequests.spills = e.Mode == Finite, e.Mode == Finite
	}
	return e.joiner
}

func (e *Engine) warn(at *evidence.Entry, cause string) {
	e.zones.hasWarned = e.zones.hasWarned || strings.Contains(cause, "a time zone apart")
	if !e.wasSent(at) {
		e.counts.Warnings++
		e.Warn(Warning{at.File, at.Line, cause})
	}
}

// warnOnce gives each file one warning with that cause.
func (e *Engine) warnOnce(at *evidence.Entry, cause string) {
	key := Warning{File: at.File, Cause: cause}
	if e.warned[key] {
		return
	}
	if e.warned == nil || len(e.warned) == maxLogs {
		e.warned = map[Warning]bool{}
	}
	e.warned[key] = true
	e.warn(at, cause)
}

// Take takes the next item of a stream. Streams should take turns so that the
// items come roughly in order of time.
func (e *Engine) Take(item evidence.Item) {
	e.checkpointsValid = false
	if item.Damage != nil {
		e.noteEnd(evidence.HashID(item.Damage.AuditID), e.seenRequests.current.span)
		if !item.Damage.IsDoubt {
			e.counts.Skipped++
		}
		e.warn(item.Entry(), item.Damage.Cause)
		return
	}
	e.calendar.pass(item, e.takeDated)
}

func (e *Engine) takeDated(item evidence.Item) {
	entry, j := item.Entry(), e.join()
	log := e.logs.of(entry)
	e.Preview(item)
	e.followStamps(entry, log)
	log.zone.correct(item)

	// Traffic is handed on in runs, after later lines, so it cannot show that a log runs backwards.
	isTimely := item.Traffic == nil
	if s := e.stream(entry.Stream); s != nil {
		s.advance(item)
	}
	switch {
	case item.Request != nil && item.Request.Unfinished:
		e.addArrival(item.Request, log)
	case item.Traffic == nil:
		e.takeEvidence(item, log)
	case item.Traffic.Log == evidence.AuditLog:
		log.arrivals.advance(entry.Start, &log.arrivals.lastTraffic)
		log.arrivals.advance(entry.End, &log.arrivals.lastTraffic)
		e.takeTraffic(item.Traffic, log)
		e.reportOverdue(log)
	default:
		e.takeTraffic(item.Traffic, log)
	}
	if e.Mode == Sequential {
		j.Release(e.now, func(w join.Wait) bool {
			return entry.End.Sub(w.End) > w.For || isTimely && w.Start.Sub(entry.End) > w.For
		})
	}
	e.limitMemory(entry.End, isTimely)
}

// limitMemory has the joiner release evidence early if it holds too much. The logs are at that time.
func (e *Engine) limitMemory(at time.Time, isTimely bool) {
	limit := cmp.Or(e.MaxBytes, DefaultMaxBytes)
	target := limit * 2 / 3 // so that the queues are not sorted again for every item
	relaxed := limit / 4    // from here down, full waits will fit again
	e.coverage.isFreeing = true
	// The diagnosis cannot let go of old traffic before it has the requests of that time.
	diagnosisIsFull := e.Diagnosis != nil && e.Diagnosis.HoldsTooMuchTime()
	if j := e.join(); j.Bytes() > limit || diagnosisIsFull {
		j.FreeMemory(e.now, at, target)
	} else if e.Mode == Finite && isTimely {
		j.KeepFreeing(e.now, at, relaxed)
	}
	e.coverage.isFreeing = false

	if diagnosisIsFull || e.Diagnosis != nil && e.Diagnosis.HoldsTooManyRequests() {
		const mayStillBeHeld = 2 * join.RequestWait
		e.Diagnosis.Settle(at.Add(-mayStillBeHeld), at.Add(mayStillBeHeld))
	}
}

// These bound the incomplete blocks that wait in case another input has all of them.
const (
	maxIncomplete      = 1000
	maxIncompleteBytes = 8 << 10 // each
)

func (e *Engine) emit(r *join.Result) {
	e.coverage.release(r.Anchor)
	e.rememberSent(r)
	e.rememberRoot(r.Anchor)
	anchor := r.Anchor.Entry()
	anchor.Process = e.logs.of(anchor).serverProcess()
	op := r.Anchor.Operation
	if e.Mode == Live || op == nil || op.Missing == "" || op.Bytes > maxIncompleteBytes {
		e.finish(r)
		return
	}
	e.incomplete = append(e.incomplete, r)
	if len(e.incomplete) > maxIncomplete {
		e.finish(e.incomplete[0])
		e.incomplete = slices.Delete(e.incomplete, 0, 1)
	}
}

// finish runs the stages after the join.
func (e *Engine) finish(r *join.Result) {
	if e.wasSent(r.Anchor.Entry()) {
		return
	}
	if op := r.Anchor.Operation; op != nil && op.Missing != "" {
		if e.seenItems.has(op.Key, secondOf(op.End)) {
			e.counts.Blocks--
			e.counts.Repeats++
			return
		}
		e.warn(&op.Entry, "block is incomplete: "+op.Missing)
	}
	kube.Finish(r.Trace, r.Shares())
	t := e.Redactor.Trace(r.Trace)
	if !e.NoIDs {
		kube.AddForBackends(t)
	}
	if !e.NoIDs || e.Filter != nil && len(e.Filter.IDs) > 0 {
		if t.Identify(); t != r.Trace {
			r.Trace.Identify() // a request can be asked for by either id
		}
	}
	e.counts.Traces++
	var facts *request.Facts
	if e.Diagnosis != nil || e.isMonitoring() || e.Observer.Request != nil {
		facts = request.Of(t, e.shownProcess(r.Anchor.Entry()))
	}
	// A quick request that was asked for must not change the findings.
	isAskedFor := r.Anchor.Request != nil && r.Anchor.Request.Reason == evidence.AskedFor
	if e.Diagnosis != nil && !isAskedFor {
		e.Diagnosis.AddRequest(facts, e.delivery(r, t, facts))
	} else {
		e.monitorRequest(r.Anchor.Entry(), facts)
		e.deliver(r.Trace, t, facts)
	}
}

// shownProcess returns the entry's process, redacted. Requests in a row from one process share one copy.
func (e *Engine) shownProcess(entry *evidence.Entry) *source.Process {
	if process := e.Redactor.Process(entry.Process); e.lastProcess == nil || *e.lastProcess != process {
		e.lastProcess = new(process)
	}
	return e.lastProcess
}

// delivery returns what to do once a request is judged. It holds on to the trace only if that is needed.
func (e *Engine) delivery(r *join.Result, t *spans.Trace, facts *request.Facts) func() {
	original := r.Trace
	if e.Observer.NeedsTrace != nil && !e.Filter.ReadsAttributes() {
		chosen := e.Filter == nil || e.Filter.Match(original)
		if !e.Observer.NeedsTrace(t, facts, chosen) {
			facts.Detach()
			if op := r.Anchor.Operation; op != nil {
				op.Recycle()
			}
			return func() { e.deliverFacts(facts, chosen) }
		}
	}
	return func() { e.deliver(original, t, facts) }
}

func (e *Engine) deliverFacts(facts *request.Facts, chosen bool) {
	e.Observer.Request(nil, facts, chosen)
	if chosen {
		e.counts.Chosen++
	}
}

// deliver hands out t, which is the original trace or its redacted copy.
func (e *Engine) deliver(original, t *spans.Trace, facts *request.Facts) {
	e.tag(facts, original, t)
	var harmedBy []request.FindingTag
	if facts != nil {
		harmedBy = facts.Findings
	}
	chosen := e.Filter == nil || e.Filter.MatchShownAs(original, t, harmedBy)
	if e.Observer.Original != nil {
		e.Observer.Original(original, t, chosen)
	}
	if e.Observer.Request != nil {
		e.Observer.Request(t, facts, chosen)
	}
	if chosen {
		e.counts.Chosen++
		t.Shift(e.Shift)
		e.noteSent(t, facts)
		e.Trace(t)
	}
}

// Close hands out all that is held. End the streams first.
func (e *Engine) Close() {
	e.checkpointsValid = false
	e.calendar.flush(e.takeDated)
	e.reportAll()
	e.showHeldTraffic()
	e.join().Close()
	for _, r := range e.incomplete {
		e.finish(r)
	}
	e.incomplete = nil
	e.closeFindings()
	if e.Mode == Finite {
		e.coverage.explainAudit(e.join().Counts, e.warn)
		e.coverage.explainCalls(e.join().Counts, e.warn)
	}
	e.zones.check(&e.coverage.audit, e.warn)
	if e.Mode == Finite && !e.zones.hasWarned {
		e.coverage.explainServerEvents(e.warn)
	}
	if err := cmp.Or(e.seenItems.err, e.seenRequests.err); err != nil && e.counts.Repeats > 0 {
		e.warn(&evidence.Entry{File: os.TempDir()}, "no temporary file could be written here, so a line that is in "+
			"the logs twice, far apart, may count twice: set TMPDIR")
	}
	e.RemoveFiles()
}

// RemoveFiles removes the temporary files of a Finite engine. Close does too.
func (e *Engine) RemoveFiles() {
	e.seenItems.removeFile()
	e.seenRequests.removeFile()
}
