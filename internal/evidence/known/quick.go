package known

import (
	"strings"
	"time"
	"unsafe"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/parse/fields"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
)

// A quick is a line about a request that was quick and succeeded.
type quick struct {
	account // whose status is 0 for an audit event of an earlier stage
	// minute is how the line's time begins, and after is the rest of that time.
	minute string
	after  time.Duration
}

// read takes a line in exactly the spelling that the server gives it. Any other
// is left to [Reader.Read], so it may give up whenever it is in doubt. Without
// details it reads no more than a count needs.
func (q *quick) read(text string, details bool) (ok bool) {
	switch q.status = 0; {
	case text == "":
	case text[0] == 'I':
		ok = q.httpText(text, details)
	case text[0] == '{' && text[2] == 'k':
		ok = q.audit(text, details)
	case text[0] == '{' && text[2] == 't':
		ok = q.httpJSON(text, details)
	}
	return ok && !q.isNotable()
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
type httpKeys struct {
	verb, uri, latency, userAgent, id, status, opening string
	rareInLatency                                      int // an index for seek
}

var (
	textKeys = httpKeys{
		`] "HTTP" verb="`, ` URI="`, ` latency="`, ` userAgent="`, ` audit-ID="`, ` resp=`, "] ", len(` latenc`),
	}
	jsonKeys = httpKeys{
		`,"msg":"HTTP","v":3,"verb":"`, `,"URI":"`, `,"latency":"`, `,"userAgent":"`, `,"audit-ID":"`, `,"resp":`, `{"`,
		len(`,"latenc`),
	}
)

func (k *httpKeys) read(c cursor, a *account, details bool) (ok bool) {
	var latency string
	if a.log = evidence.HTTPLines; details {
		a.verb, a.uri, latency = c.value(k.verb), c.value(k.uri), c.value(k.latency)
		a.userAgent, a.id, a.user, a.failedOpen = c.value(k.userAgent), c.value(k.id), "", ""
	} else if strings.HasPrefix(c.rest, k.verb) {
		c.seek(k.latency, k.rareInLatency)
		latency = c.value(k.latency)
	}
	if a.status, ok = statusAtEnd(c.rest, k.status); !ok || c.has(k.opening, 0) {
		return false
	}
	// A count need only know that it is under 100 ms.
	if n := len(latency); !details && n > len("1.2ms") && (latency[n-2] == 'm' || latency[n-2] == "µ"[1]) &&
		(latency[1] == '.' || latency[2] == '.') {
		a.took = 0
		return true
	}
	a.took, ok = quickDuration(latency)
	return ok
}

const klogMinute, auditMinute = len("I1225 16:38:"), len("2026-12-25T16:38:")

func (q *quick) httpText(text string, details bool) (ok bool) {
	header := strings.IndexByte(text, ']')
	if header < len("I1225 16:38:06.404389 1 httplog.go:1") ||
		!strings.HasSuffix(text[:strings.LastIndexByte(text[:header], ':')+1], " httplog.go:") {
		return false
	}
	q.minute = text[:klogMinute]
	q.after, ok = microseconds(text[klogMinute:])
	return ok && textKeys.read(cursor{text[header:]}, &q.account, details)
}

// epochMinute returns the digits that lines of about one time share.
func epochMinute(stamp string) string {
	whole, _, _ := strings.Cut(stamp, ".")
	return whole[:max(0, len(whole)-5)]
}

func (q *quick) httpJSON(text string, details bool) bool {
	stamp, rest, _ := strings.Cut(strings.TrimPrefix(text, `{"ts":`), ",")
	c := cursor{rest}
	if !strings.HasPrefix(c.value(`"caller":"`), "httplog/httplog.go:") {
		return false
	}
	at := unwrap.ParseEpoch(stamp)
	q.minute, q.after, c.rest = epochMinute(stamp), time.Duration(at.UnixNano()), strings.TrimSuffix(c.rest, "}")
	return !at.IsZero() && jsonKeys.read(c, &q.account, details)
}

func (q *quick) audit(text string, details bool) (ok bool) {
	a := &q.account
	c := cursor{text}
	level := c.value(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"`)
	a.log, a.id = evidence.AuditLog, c.value(`,"auditID":"`)
	stage := c.value(`,"stage":"`)
	a.uri, a.verb = c.value(`,"requestURI":"`), c.value(`,"verb":"`)
	// A file that was cut runs into the next event.
	if text[len(text)-1] != '}' || c.has(`"auditID":`, len(`"auditI`)) {
		return false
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
		return false
	}
	if stage == "RequestReceived" {
		a.took = 0
		return true
	}
	start, startOK := microseconds(from[auditMinute:])
	finish, finishOK := microseconds(to[auditMinute:])
	a.status, ok = statusAtEnd(strings.TrimSuffix(before, "}"), `"code":`)
	if a.took = max(0, finish-start); details {
		a.failedOpen = firstFailedOpen(c.rest)
	}
	q.minute, q.after = to[:auditMinute], finish
	return ok && startOK && finishOK && stage == "ResponseComplete" &&
		from[:auditMinute] == q.minute && to[len(to)-1] == 'Z' && from[len(from)-1] == 'Z'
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
func (s *Skimmer) unescapeURI(uri string) string {
	if strings.IndexByte(uri, '\\') < 0 {
		return uri
	}
	s.uri = s.uri[:0]
	for part := range strings.SplitSeq(uri, `\u0026`) {
		if strings.IndexByte(part, '\\') >= 0 {
			return unescape(uri)
		}
		s.uri = append(append(s.uri, part...), '&')
	}
	return unsafe.String(&s.uri[0], len(s.uri)-1)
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
