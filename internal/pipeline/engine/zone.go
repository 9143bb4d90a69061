package engine

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/evidence/join"
	"github.com/klog2otel/klog2otel/spans"
)

// A zoneCheck notices that the API server's lines, which have no zone, say what
// the audit log says, but a zone's offset earlier or later. It keeps its own
// samples, since the joiner seldom holds evidence that lies hours apart.
type zoneCheck struct {
	byID, timedOut, failedOpen, failed witnesses

	isFresh bool // there are marks that no check has seen
	isTold  bool // the user has had a warning about the zone
	checked time.Time
}

// witnesses are what both logs say of one kind of thing.
type witnesses struct{ lines, audited marks }

// A mark is a name at a time. A line's is an instant, and an audit event's is
// the time in which its line is due.
type mark struct {
	name     uint64
	from, to time.Duration // since 1970
	file     string
	line     int
}

// marks keeps the first and the latest, since two logs mostly share the start or
// the end of an incident.
type marks struct {
	kept  []mark
	added int
}

func (m *marks) add(one mark) {
	const each = 512
	if len(m.kept) < 2*each {
		m.kept = append(m.kept, one)
	} else {
		m.kept[each+m.added%each] = one
	}
	m.added++
}

var markSeed = maphash.MakeSeed()

func (z *zoneCheck) mark(in *marks, e *evidence.Entry, name string, from, to time.Time) {
	in.add(mark{
		name: maphash.String(markSeed, name) + 31*maphash.String(markSeed, e.Cluster),
		from: time.Duration(from.UnixNano()), to: time.Duration(to.UnixNano()), file: e.File, line: e.Line,
	})
	z.isFresh = true
}

// A failure's line comes within these of its request's end.
const beforeEnd, afterEnd = 50 * time.Millisecond, 5 * time.Millisecond

func (z *zoneCheck) add(item evidence.Item) {
	e := item.Entry()
	line := func(w *witnesses, name string) { z.mark(&w.lines, e, name, e.End, e.End) }
	switch r := item.Request; {
	case item.Traffic != nil: // a request that failed open may have been quick
		for i := range item.Traffic.Samples {
			if s := &item.Traffic.Samples[i]; s.FailedOpen != "" && item.Traffic.Log == evidence.AuditLog {
				end := time.UnixMicro(s.End)
				z.mark(&z.failedOpen.audited, e, s.FailedOpen, end.Add(-beforeEnd), end.Add(afterEnd))
			}
		}
	case item.Event != nil:
		switch event := item.Event; event.Kind {
		case evidence.RequestAborted:
			line(&z.byID, event.AuditID)
		case evidence.RequestTimedOut:
			line(&z.timedOut, event.Subject)
		case evidence.WebhookFailedOpen:
			line(&z.failedOpen, event.Subject)
		case evidence.WebhookFailedClosed, evidence.EtcdError:
			line(&z.failed, "")
		}
	case r == nil:
		if item.Operation.Store == "" {
			if id := item.Operation.Root.Attribute(spans.KeyAuditID).AsString(); id != "" {
				line(&z.byID, id)
			}
		}
	case r.Log == evidence.HTTPLines:
		line(&z.byID, r.AuditID)
	default:
		if r.AuditID != "" {
			z.mark(&z.byID.audited, e, r.AuditID, e.Start, e.End.Add(join.Settle))
		}
		from, to := e.End.Add(-beforeEnd), e.End.Add(afterEnd)
		if r.FailedOpen != "" {
			z.mark(&z.failedOpen.audited, e, r.FailedOpen, from, to)
		}
		if r.Status >= 500 {
			z.mark(&z.failed.audited, e, "", from, to)
			z.mark(&z.timedOut.audited, e, r.Path, from, e.End.Add(beforeEnd))
		}
	}
}

// tick checks now and then, for logs that never end.
func (z *zoneCheck) tick(now time.Time, audit *period, warn func(*evidence.Entry, string)) {
	if z.isFresh && now.Sub(z.checked) >= 10*time.Second {
		z.checked = now
		z.check(audit, warn)
	}
}

// check warns, once, of lines that are a zone from the audit log, which covers that period.
func (z *zoneCheck) check(audit *period, warn func(*evidence.Entry, string)) {
	z.isFresh = false
	for _, w := range [...]*witnesses{&z.byID, &z.timedOut, &z.failedOpen, &z.failed} {
		if z.isTold {
			return
		}
		if first, offset := w.offset(audit); offset != 0 {
			way := "ahead of"
			if offset < 0 {
				way = "behind"
			}
			z.isTold = true
			warn(&evidence.Entry{File: first.file, Line: first.line}, fmt.Sprintf(
				"these lines seem to be a time zone (%d:%02d h) %s the audit log, so requests may count twice: "+
					"give the log's --timezone", offset.Abs()/time.Hour, offset.Abs()%time.Hour/time.Minute, way))
		}
	}
}

// offset returns the zone offset, mostly 0, by which some file's lines fit the
// audit log, and the first line that does.
func (w *witnesses) offset(audit *period) (mark, time.Duration) {
	const step, furthest, few = 15 * time.Minute, 26 * time.Hour, 3
	type guess struct {
		file   string
		offset time.Duration
	}
	type tally struct {
		guess
		first       mark
		votes, last int
	}
	var inOrder []*tally
	tallies := map[guess]*tally{}
	for i, line := range w.lines.kept {
		for k := range w.audited.kept {
			due := &w.audited.kept[k]
			if due.name != line.name {
				continue
			}
			g := guess{line.file, (line.to - due.to).Round(step)}
			if at := line.to - g.offset; at < due.from || at > due.to || g.offset.Abs() > furthest {
				continue
			}
			if t := tallies[g]; t == nil {
				tallies[g] = &tally{g, line, 1, i}
				inOrder = append(inOrder, tallies[g])
			} else if t.last != i {
				t.votes, t.last = t.votes+1, i
			}
		}
	}
	var best tally
	for _, t := range inOrder {
		asGiven := cmp.Or(tallies[guess{t.file, 0}], &tally{})
		if t.votes <= max(best.votes, 2*asGiven.votes) {
			continue
		}
		// Among many failures, some fit any offset by chance.
		all, covered := 0, 0
		for _, line := range w.lines.kept {
			if at := time.Unix(0, int64(line.to-t.offset)); line.file == t.file {
				if all++; !at.Before(audit.from) && !at.After(audit.to) {
					covered++
				}
			}
		}
		if t.votes >= min(few, all) && 4*t.votes >= covered {
			best = *t
		}
	}
	return best.first, best.offset
}
