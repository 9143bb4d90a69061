package known

import (
	"strings"
	"time"
	"unsafe"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/parse/fields"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
)

// Nearly every line of an audit log, or of a server at -v=3, is a quick request
// that succeeded, in exactly the spelling that the server gives it. Skimming
// counts such a line with no copy and no allocation. It leaves every other line
// to Read, so it may give up whenever it is in doubt.

// A skimmer takes a line's process from the last request that Read has counted,
// and its time too, if both are of one minute.
type skimmer struct {
	like   evidence.Entry
	log    evidence.Log
	place  int       // the [unwrap.Line.Place] of that line, or 0 if there is none
	minute string    // as that line spelled it
	began  time.Time // the minute
}

// note remembers a request that has just been counted.
func (s *skimmer) note(l *unwrap.Line, e *evidence.Entry, log evidence.Log, minute string) {
	if s.like, s.log, s.place, s.began = *e, log, l.Place, e.End.Truncate(time.Minute); s.minute != minute {
		s.minute = strings.Clone(minute)
	}
}

// Skim counts a whole line if it can, and reports whether it did.
func (r *Reader) Skim(text string, at *unwrap.Position, place int) bool {
	s := &r.skimmer
	if s.place != place {
		return false
	}
	var a account
	var after time.Duration // the minute began
	var ok bool
	switch {
	case text[0] == 'I':
		after, ok = s.httpText(text, &a, r.Samples)
	case text[0] == '{' && text[2] == 'k':
		after, ok = s.audit(text, &a, r.Samples)
	case text[0] == '{' && text[2] == 't':
		after, ok = s.httpJSON(text, &a, r.Samples)
	}
	if !ok || a.log != s.log || a.isNotable() {
		return false
	}
	if a.status == 0 { // an audit event of an earlier stage
		return true
	}
	if r.traffic == nil || r.traffic.Requests == maxRun {
		s.like.Start, s.like.Line, s.like.First = s.began.Add(after), at.Line, at.Offset
		r.openTraffic(&s.like, a.log)
	}
	t := r.traffic
	if t.Requests, t.End, t.Last = t.Requests+1, s.began.Add(after), at.Offset; r.Samples {
		a.id, a.user, a.userAgent, a.uri = unescape(a.id), unescape(a.user), unescape(a.userAgent), r.unescapeURI(a.uri)
		r.sample(&a, t.End, at.Line)
	}
	return true
}

// A cursor passes over a line. After any mismatch it is empty.
type cursor struct{ rest string }

// value passes over key and the string that follows, and returns that string.
// The key ends with the opening quotation mark.
func (c *cursor) value(key string) string {
	rest, ok := strings.CutPrefix(c.rest, key)
	end := strings.IndexByte(rest, '"')
	if !ok || end < 0 || end > 0 && rest[end-1] == '\\' {
		c.rest = ""
		return ""
	}
	c.rest = rest[end+1:]
	return rest[:end]
}

// seek moves to the next place where key is. It searches for the key's byte at
// that index, which should be a rare one.
func (c *cursor) seek(key string, rare int) {
	for from := rare; from < len(c.rest); from++ {
		i := strings.IndexByte(c.rest[from:], key[rare])
		if i < 0 {
			break
		}
		if from += i; strings.HasPrefix(c.rest[from-rare:], key) {
			c.rest = c.rest[from-rare:]
			return
		}
	}
	c.rest = ""
}

func (c cursor) has(key string, rare int) bool {
	c.seek(key, rare)
	return c.rest != ""
}

// httpKeys are how one format spells the first keys of an "HTTP" line, and its
// last. Where the newlines are lost, the next line shows by its opening.
type httpKeys struct{ verb, uri, latency, userAgent, id, status, opening string }

var (
	textKeys = httpKeys{`] "HTTP" verb="`, ` URI="`, ` latency="`, ` userAgent="`, ` audit-ID="`, ` resp=`, "] "}
	jsonKeys = httpKeys{
		`,"msg":"HTTP","v":3,"verb":"`, `,"URI":"`, `,"latency":"`, `,"userAgent":"`, `,"audit-ID":"`, `,"resp":`, `{"`,
	}
)

func (k *httpKeys) read(c cursor, a *account, details bool) (ok bool) {
	a.log, a.verb, a.uri = evidence.HTTPLines, c.value(k.verb), c.value(k.uri)
	latency := c.value(k.latency)
	if details {
		a.userAgent, a.id = c.value(k.userAgent), c.value(k.id)
	} else if point := strings.IndexByte(latency, '.'); point > 0 && len(latency)-point > len(".µs") {
		// Only the whole number matters, and the unit is in the last two bytes.
		if unit := latency[len(latency)-2]; point < 3 && unit == 'm' || unit == "µ"[1] {
			latency = "1ms"
		}
	}
	if a.status, ok = statusAtEnd(c.rest, k.status); ok {
		a.took, ok = quickDuration(latency)
	}
	return ok && !c.has(k.opening, 0)
}

func (s *skimmer) httpText(text string, a *account, details bool) (time.Duration, bool) {
	header := strings.IndexByte(text, ']')
	if header < len("I1225 16:38:06.404389 1 httplog.go:1") || text[:len("I1225 16:38:")] != s.minute ||
		!strings.HasSuffix(text[:strings.LastIndexByte(text[:header], ':')+1], " httplog.go:") {
		return 0, false
	}
	seconds, ok := microseconds(text[len(s.minute):])
	return seconds, ok && textKeys.read(cursor{text[header:]}, a, details)
}

func (s *skimmer) httpJSON(text string, a *account, details bool) (time.Duration, bool) {
	stamp, rest, _ := strings.Cut(strings.TrimPrefix(text, `{"ts":`), ",")
	c := cursor{rest}
	if !strings.HasPrefix(c.value(`"caller":"`), "httplog/httplog.go:") {
		return 0, false
	}
	after := unwrap.ParseEpoch(stamp).Sub(s.began)
	c.rest = strings.TrimSuffix(c.rest, "}")
	return after, after.Abs() < time.Hour && !s.like.YearIsGuess && jsonKeys.read(c, a, details)
}

func (s *skimmer) audit(text string, a *account, details bool) (after time.Duration, ok bool) {
	c := cursor{text}
	level := c.value(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"`)
	a.log, a.id = evidence.AuditLog, c.value(`,"auditID":"`)
	stage := c.value(`,"stage":"`)
	a.uri, a.verb = c.value(`,"requestURI":"`), c.value(`,"verb":"`)
	// A file that was cut runs into the next event.
	if text[len(text)-1] != '}' || c.has(`"auditID":`, len(`"auditI`)) {
		return 0, false
	}
	a.user = c.value(`,"user":{"username":"`)
	c.seek(`,"userAgent":"`, len(`,"user`))
	a.userAgent = c.value(`,"userAgent":"`)

	const received, ended = `,"requestReceivedTimestamp":"`, `,"stageTimestamp":"`
	before := c.rest
	if level == "Metadata" {
		c.seek(received, len(`,"requestReceived`))
		before = before[:len(before)-len(c.rest)]
	} else if at := strings.LastIndex(before, received); at >= 0 { // after the bodies, which may have any key
		c.rest, before = before[at:], before[:at]
		if bodies := strings.Index(before, `Object":{`); bodies >= 0 {
			before = before[:max(0, strings.LastIndexByte(before[:bodies], ','))]
		}
	}
	from, to := c.value(received), c.value(ended)
	if len(from) != len("2026-12-25T16:38:06.404389Z") || len(to) != len(from) ||
		c.rest != "}" && !strings.HasSuffix(c.rest, `"}}`) {
		return 0, false
	}
	if stage == "RequestReceived" {
		return 0, true
	}
	const minute = len("2026-12-25T16:38:")
	start, startOK := microseconds(from[minute:])
	finish, finishOK := microseconds(to[minute:])
	a.status, ok = statusAtEnd(strings.TrimSuffix(before, "}"), `"code":`)
	if a.took = max(0, finish-start); details {
		a.failedOpen = firstFailedOpen(c.rest)
	}
	return finish, ok && startOK && finishOK && stage == "ResponseComplete" &&
		from[:minute] == s.minute && to[:minute] == s.minute && to[len(to)-1] == 'Z' && from[len(from)-1] == 'Z'
}

// unescape decodes a string that a cursor has returned.
func unescape(text string) string {
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	return fields.Field{Raw: `"` + text + `"`}.Text()
}

// unescapeURI spares most queries an allocation: JSON escapes each ampersand.
// The result is valid until the next call.
func (r *Reader) unescapeURI(uri string) string {
	if strings.IndexByte(uri, '\\') < 0 {
		return uri
	}
	r.uri = r.uri[:0]
	for part := range strings.SplitSeq(uri, `\u0026`) {
		if strings.IndexByte(part, '\\') >= 0 {
			return unescape(uri)
		}
		r.uri = append(append(r.uri, part...), '&')
	}
	return unsafe.String(&r.uri[0], len(r.uri)-1)
}

// statusAtEnd reads the three digits that text ends with, after key.
func statusAtEnd(text, key string) (status int, ok bool) {
	at := len(text) - 3
	if at < len(key) || text[at-len(key):at] != key {
		return 0, false
	}
	hundreds, tens, ones := text[at]-'0', text[at+1]-'0', text[at+2]-'0'
	return 100*int(hundreds) + 10*int(tens) + int(ones), hundreds-1 < 9 && tens <= 9 && ones <= 9
}

// microseconds reads seconds spelled "06.404389".
func microseconds(text string) (time.Duration, bool) {
	var n time.Duration
	for _, i := range [...]int{0, 1, 3, 4, 5, 6, 7, 8} {
		if text[i]-'0' > 9 {
			return 0, false
		}
		n = 10*n + time.Duration(text[i]-'0')
	}
	return n * time.Microsecond, text[2] == '.' && text[0] < '6'
}

// quickDuration reads Go's spelling of a duration in milliseconds or microseconds.
func quickDuration(text string) (time.Duration, bool) {
	unit := time.Millisecond
	number, ok := strings.CutSuffix(text, "ms")
	if !ok {
		unit = time.Microsecond
		number, ok = strings.CutSuffix(text, "µs")
	}
	var n time.Duration
	pastPoint := false
	for i := range len(number) {
		switch digit := number[i] - '0'; {
		case number[i] == '.' && !pastPoint:
			pastPoint = true
		case digit > 9 || unit == 1 || i > 9:
			return 0, false
		case pastPoint:
			unit /= 10
			fallthrough
		default:
			n = 10*n + time.Duration(digit)
		}
	}
	return n * unit, ok && n > 0
}
