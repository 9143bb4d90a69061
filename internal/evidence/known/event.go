package known

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
)

var conversionError = re(
	`conversion webhook for (?P<subject>\S+, Kind=\S+) (?:failed|returned invalid \w+):? (?P<error>.*)`)

func (r *Reader) event(l *unwrap.Line, row *row) {
	if !row.isProvedBy(l) {
		return
	}
	entry, timed := r.ownEntry(l)
	switch last := &r.last; {
	case row.kind == evidence.ConnectionFailed && last.File == l.File && l.Line-last.Line < 16 &&
		(!timed || strings.HasPrefix(l.Message, "}") && entry.End.Sub(last.End).Abs() <= time.Second):
		// gRPC spreads this message over several lines, and the error is on the last.
		entry.Start, entry.End, entry.YearIsGuess, entry.Line = last.End, last.End, last.YearIsGuess, last.Line
	case timed:
		*last = entry
	default:
		return // prose that mentions the line
	}
	e := &evidence.Event{Entry: entry, Kind: row.kind, Reporter: row.from, Bears: row.bears}
	took := l.Fields.Text(cmp.Or(row.keys.took, "took"))
	e.Subject = l.Fields.Text(row.keys.subject)
	e.AuditID, e.Method = l.Fields.Text(row.keys.id), l.Fields.Text(row.keys.method)
	if e.Error = cmp.Or(l.Fields.Text("err"), l.Fields.Text("error")); e.Error == l.Message {
		e.Error = ""
	}
	fill(e, &took, row.pattern, l.Message)
	// The server reports a converter's failure only inside other errors.
	if row.from == evidence.APIServer && fill(e, &took, conversionError, e.Error) {
		e.Kind, e.Bears = evidence.ConversionFailed, evidence.OnNothing
	}
	e.Start, e.Fault = e.End.Add(-parseDuration(took)), evidence.FaultOf(e.Error)
	subject := e.Subject // which refine may shorten
	if row.refine != nil && e.Kind == row.kind && !row.refine(r, l, e) {
		return
	}
	e.Text, e.Subject, e.Error, e.Method = keep(l.Text), keep(e.Subject), keep(e.Error), keep(e.Method)
	e.AuditID = keep(e.AuditID[:min(len(e.AuditID), kube.MaxAuditID)])
	e.Key = keyOf(e.End, string(e.Kind), l.Message, subject, took, e.Error, e.AuditID, e.Method)
	for _, key := range tellingKeys {
		e.Key = 31*e.Key + keyOf(e.End, l.Fields.Text(key))
	}
	e.Bytes = len(e.Text) + len(e.Error)
	r.Found(evidence.Item{Event: e})
}

// tellingKeys name the other fields that tell apart the events of one instant.
// Not every field may, since a shipper adds its own to a copy of the line.
var tellingKeys = [...]string{
	"attempt", "method", "peer", "request", "response", "sent-request-id", "local-member-id", "from", "path",
	"reflector",
}

var etcdsPackage = re(`(?:^|/)(?:etcdserver|etcdhttp|etcdmain|rafthttp|v3rpc|mvcc)(?:/|$)|^pkg/osutil$`)

func (row *row) isProvedBy(l *unwrap.Line) bool {
	return row.proof == nil || row.proof.MatchString(l.Message) || // which is quicker than all the line
		row.from == evidence.Etcd &&
			(l.Process.Unit == "etcd" || l.Process.Container == "etcd" || etcdsPackage.MatchString(l.Caller)) ||
		row.proof.MatchString(l.Text)
}

// A failedList is one of the two lines that some releases of client-go print
// for a list: "failed to list", and then "Failed to watch" with the same error.
type failedList struct {
	at      time.Time
	key     uint64 // of its process, type and error
	isWatch bool
}

// listFailedOnce drops whichever of those two lines comes second.
func (r *Reader) listFailedOnce(l *unwrap.Line, e *evidence.Event) bool {
	const together, most = 100 * time.Millisecond, 64
	p, cause := l.Process, strings.TrimPrefix(e.Error, "failed to list "+e.Subject+": ")
	this := failedList{
		at: e.End, isWatch: strings.Contains(l.Message, "Failed to watch"),
		key: keyOf(time.Time{}, p.Host, p.Unit, p.Pod, p.Container, e.Subject, cause),
	}
	if i := slices.IndexFunc(r.lists, func(other failedList) bool {
		return other.key == this.key && other.isWatch != this.isWatch && this.at.Sub(other.at).Abs() <= together
	}); i >= 0 {
		r.lists = slices.Delete(r.lists, i, i+1)
		return false
	}
	r.lists = append(r.lists[max(0, len(r.lists)-most):], this)
	return true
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
		}
	}
	return m != nil
}

// only keeps the events that report one fault.
func only(fault evidence.Fault) func(*Reader, *unwrap.Line, *evidence.Event) bool {
	return func(_ *Reader, _ *unwrap.Line, e *evidence.Event) bool { return e.Fault == fault }
}

// withError drops the line about the fallback response, which repeats the first.
func withError(_ *Reader, _ *unwrap.Line, e *evidence.Event) bool { return e.Error != "" }

// pathOnly drops a line that names no request, as the one that follows a write's timeout.
func pathOnly(_ *Reader, _ *unwrap.Line, e *evidence.Event) bool {
	e.Subject, _ = splitURI(e.Subject)
	return e.Subject != "" || e.AuditID != ""
}

// fromEtcd drops the errors that are only the echo of a request's own timeout.
func fromEtcd(_ *Reader, l *unwrap.Line, _ *evidence.Event) bool {
	return strings.Contains(l.Message, "etcdserver: ") || strings.Contains(l.Message, "rpc error")
}

// alarmName finds the name in what a health check prints: "memberID:1 alarm:NOSPACE".
func alarmName(_ *Reader, _ *unwrap.Line, e *evidence.Event) bool {
	e.Subject = strings.TrimSpace(e.Subject[strings.LastIndexByte(e.Subject, ':')+1:])
	return true
}

var dialled = re(`dial (?:tcp|unix):? (?:lookup )?(\S+?):? `)

// etcdAddress prefers the member that was dialled to the client's target, which
// is only its first.
func etcdAddress(_ *Reader, _ *unwrap.Line, e *evidence.Event) bool {
	if m := dialled.FindStringSubmatch(e.Error); m != nil {
		e.Subject = m[1]
	} else {
		e.Subject = e.Subject[strings.LastIndexByte(e.Subject, '/')+1:]
	}
	if e.Fault == "" || e.Fault == evidence.Deadline {
		e.Bears = evidence.OnNothing // it is about one request, and does not say which
	}
	return true
}

// dialledAddress drops the connections that the server itself gave up, which
// some releases report all day.
func dialledAddress(r *Reader, l *unwrap.Line, e *evidence.Event) bool {
	etcdAddress(r, l, e)
	if strings.Contains(e.Error, "dial unix") {
		e.Bears = evidence.OnNothing // a KMS plug-in or a tunnel, as likely as kine
	}
	return e.Error != "" && !strings.Contains(e.Error, "canceled")
}

// whoThrottled tells a client's own rate limit from its retry after a 429.
func whoThrottled(_ *Reader, l *unwrap.Line, e *evidence.Event) bool {
	if strings.Contains(l.Text, "server-side throttling") {
		e.Kind = "server-side-throttling"
	}
	return true
}
