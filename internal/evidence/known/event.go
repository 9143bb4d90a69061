package known

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
)

var conversionError = re(
	`conversion webhook for (?P<subject>\S+, Kind=\S+) (?:failed|returned invalid \w+):? (?P<error>.*)`)

func (r *Reader) event(l *unwrap.Line, row *row) {
	if !row.accepts(l) {
		return
	}
	entry, timed := r.eventEntry(l, row)
	if !timed {
		return // prose that mentions the line
	}
	e := &evidence.Event{Entry: entry, Kind: row.kind, Reporter: row.from, Attaches: row.attaches}
	took := l.Fields.Text(cmp.Or(row.keys.took, "took"))
	e.Subject = l.Fields.Text(row.keys.subject)
	e.AuditID, e.Method = l.Fields.Text(row.keys.id), l.Fields.Text(row.keys.method)
	e.Error = cmp.Or(l.Fields.Text("err"), l.Fields.Text("error"))
	if e.Error == l.Message {
		e.Error = ""
	}
	fill(e, &took, row.pattern, l.Message)
	// The server reports a converter's failure only inside other errors.
	if row.from == evidence.APIServer && fill(e, &took, conversionError, e.Error) {
		e.Kind, e.Attaches = evidence.ConversionFailed, evidence.OnNothing
	}
	if row.from == evidence.Etcd && e.Member == "" {
		e.Member = memberOf(l)
	}
	e.Start, e.Class = e.End.Add(-parseDuration(took)), evidence.ClassOf(e.Error)
	subject := e.Subject // which refine may shorten
	if row.refine != nil && e.Kind == row.kind && !row.refine(r, l, e) {
		return
	}
	if e.Kind == evidence.ConversionFailed && strings.Contains(l.Message, "ailed to list ") && !r.listFailedOnce(l, e) {
		return
	}
	r.foundEvent(l, e, subject, took)
}

// foundEvent hands on an event, whose strings may still be parts of the line.
// The subject and length as the line spelled them help to tell it from its neighbours.
func (r *Reader) foundEvent(l *unwrap.Line, e *evidence.Event, subject, took string) {
	e.Text, e.Subject, e.Error, e.Method = keep(l.Text), keep(e.Subject), keep(e.Error), keep(e.Method)
	e.AuditID, e.Member = keep(e.AuditID[:min(len(e.AuditID), kube.MaxAuditID)]), keep(e.Member)
	e.Key = keyOf(e.End, string(e.Kind), l.Message, subject, took, e.Error, e.AuditID, e.Method)
	for _, key := range distinguishingKeys {
		e.Key = 31*e.Key + keyOf(e.End, l.Fields.Text(key))
	}
	if e.Reporter == evidence.Kine && e.End.Nanosecond() == 0 {
		e.Key += r.second.count(e)
	}
	e.Bytes = len(e.Text) + len(e.Error)
	r.lastKind = e.Kind
	if e.Kind != evidence.ServerStarted && e.Kind != evidence.ServerStopped { // any component prints those
		r.lastReporter = e.Reporter
	}
	r.Found(evidence.Item{Event: e})
}

// A kineSecond tells apart the lines that kine logs in one second. Its times have no
// fraction and many of its errors name no key, so different calls log the same line.
type kineSecond struct {
	file string
	at   time.Time
	seen map[uint64]uint64 // by key
}

// count adds an event, and returns how many like it came before.
func (s *kineSecond) count(e *evidence.Event) (before uint64) {
	const mostKeys = 4096
	if s.seen == nil || s.file != e.File || !s.at.Equal(e.End) {
		*s = kineSecond{e.File, e.End, map[uint64]uint64{}}
	}
	if before = s.seen[e.Key]; before > 0 || len(s.seen) < mostKeys {
		s.seen[e.Key]++
	}
	return before
}

// raftMember finds the id with which raft begins each message, after any header of its own.
var raftMember = re(`^(?:raft\.node: )?([0-9a-f]{12,16}) `)

// memberOf returns the id of the etcd member that logged a line, or "".
func memberOf(l *unwrap.Line) string {
	const headerBytes = 64 // raft's own time and level, and then the id
	if id := l.Fields.Text("local-member-id"); id != "" {
		return id
	}
	for _, endOfHeader := range [...]string{"", "INFO: ", "WARN: "} {
		_, message, _ := strings.Cut(l.Message[:min(len(l.Message), headerBytes)], endOfHeader)
		if match := raftMember.FindStringSubmatch(message); match != nil {
			return match[1]
		}
	}
	return ""
}

// gRPC's report of a failed connection, and klog's of an error with newlines,
// take several lines. Only the first has the time.
const (
	maxMessageLines = 16          // gRPC prints about ten
	maxMessageTime  = time.Second // a journal stamps each line by itself, to the second
)

// eventEntry places a line in its log and in time, and reports whether it has a time.
func (r *Reader) eventEntry(l *unwrap.Line, row *row) (evidence.Entry, bool) {
	entry, timed := r.ownEntry(l)
	first := &r.last
	isNear := first.File == l.File && l.Line-first.Line < maxMessageLines
	isLastLine := !timed || strings.HasPrefix(l.Message, "}") && entry.End.Sub(first.End).Abs() <= maxMessageTime
	if row.mayContinue && isNear && isLastLine {
		entry.Start, entry.End, entry.YearIsGuess, entry.Line = first.End, first.End, first.YearIsGuess, first.Line
		return entry, true
	}
	if timed {
		r.last = entry
	}
	return entry, timed
}

// rememberTime reads the first line of a message whose next line may be known.
func (r *Reader) rememberTime(l *unwrap.Line) {
	if entry, timed := r.ownEntry(l); timed {
		r.last = entry
	}
}

// distinguishingKeys are the other fields that tell apart events with the same time.
// They are listed because a shipper adds its own to a copy of the line.
var distinguishingKeys = [...]string{
	"attempt", "method", "peer", "request", "response", "sent-request-id", "local-member-id", "from", "path",
	"reflector", "round-tripper-name", "stream-reader-type", "stream-writer-type",
}

var etcdPackage = re(`(?:^|/)(?:etcdserver|etcdhttp|etcdmain|rafthttp|v3rpc|mvcc)(?:/|$)|^pkg/osutil$`)

// accepts reports whether a line with one of the row's markers is that row's line.
func (row *row) accepts(l *unwrap.Line) bool {
	if row.requires == nil || row.requires.MatchString(l.Message) { // quicker to search than the whole line
		return true
	}
	return row.from == evidence.Etcd && isEtcdLine(l) || row.requires.MatchString(l.Text)
}

func isEtcdLine(l *unwrap.Line) bool {
	return l.Process.Unit == "etcd" || l.Process.Container == "etcd" || etcdPackage.MatchString(l.Caller)
}

// fill sets what the pattern's named groups find in text, and reports whether it matched.
func fill(e *evidence.Event, took *string, pattern *regexp.Regexp, text string) bool {
	if pattern == nil {
		return false
	}
	m := pattern.FindStringSubmatch(text[:min(len(text), maxText)])
	for i, value := range m {
		switch name := pattern.SubexpNames()[i]; {
		case value == "":
		case name == "subject":
			e.Subject = value
		case name == "took":
			*took = value
		case name == "error":
			e.Error = value
		case name == "id":
			e.AuditID = value
		case name == "method":
			e.Method = value
		case name == "member":
			e.Member = value
		}
	}
	return m != nil
}
