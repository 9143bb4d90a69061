package known

import (
	"encoding/binary"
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
	// opening is what the last line of text had from its stamp to its verb.
	opening string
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
		ok = q.httpJSON(text)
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
type httpKeys struct{ verb, uri, latency, userAgent, id, status, opening string }

const textVerb, textLatency, textStatus = `] "HTTP" verb="`, ` latency="`, ` resp=`

var (
	textKeys = httpKeys{textVerb, ` URI="`, textLatency, ` userAgent="`, ` audit-ID="`, textStatus, "] "}
	jsonKeys = httpKeys{
		`,"msg":"HTTP","v":3,"verb":"`, `,"URI":"`, `,"latency":"`, `,"userAgent":"`, `,"audit-ID":"`, `,"resp":`, `{"`,
	}
)

func (k *httpKeys) read(c cursor, a *account) (ok bool) {
	a.log, a.verb, a.uri = evidence.HTTPLines, c.value(k.verb), c.value(k.uri)
	latency := c.value(k.latency)
	a.userAgent, a.id, a.user, a.failedOpen = c.value(k.userAgent), c.value(k.id), "", ""
	if a.status, ok = statusAtEnd(c.rest, k.status); ok {
		a.took, ok = quickDuration(latency)
	}
	return ok && !c.has(k.opening, 0)
}

const klogMinute, auditMinute = len("I1225 16:38:"), len("2026-12-25T16:38:")

func (q *quick) httpText(text string, details bool) (ok bool) {
	const stamp = len("I1225 16:38:06.404389")
	if q.opening == "" || !strings.HasPrefix(text[stamp:], q.opening) {
		header := strings.IndexByte(text, ']')
		if header < stamp+len(" 1 httplog.go:1") || !strings.HasPrefix(text[header:], textVerb) ||
			!strings.HasSuffix(text[:strings.LastIndexByte(text[:header], ':')+1], " httplog.go:") {
			return false
		}
		q.opening = text[stamp : header+len(textVerb)]
	}
	if q.after, ok = microseconds(text[klogMinute:]); !ok {
		return false
	}
	q.minute, text = text[:klogMinute], text[stamp+len(q.opening)-len(textVerb):]
	return !details && q.isPlainlyQuick(text[1:]) || textKeys.read(cursor{text}, &q.account)
}

// isPlainlyQuick is all that a count needs of most lines of text: a status, a
// length under 100 ms, and no bracket that could be of another line.
func (q *quick) isPlainlyQuick(text string) (ok bool) {
	const rare = len(" latenc")
	at := strings.IndexByte(text, textLatency[rare]) - rare
	for at >= 0 && !strings.HasPrefix(text[at:], textLatency) {
		text = text[at+rare+1:]
		at = strings.IndexByte(text, textLatency[rare]) - rare
	}
	if at < 0 {
		return false
	}
	text = text[at+len(textLatency):]
	n := strings.IndexByte(text, '"')
	q.log, q.took = evidence.HTTPLines, 0
	q.status, ok = statusAtEnd(text, textStatus)
	return ok && n > len("1.2ms") && (text[n-2] == 'm' && (text[1] == '.' || text[2] == '.') || text[n-2] == "µ"[1]) &&
		strings.IndexByte(text, ']') < 0
}

// epochMinute returns the digits that lines of about one time share.
func epochMinute(stamp string) string {
	whole, _, _ := strings.Cut(stamp, ".")
	return whole[:max(0, len(whole)-5)]
}

func (q *quick) httpJSON(text string) bool {
	stamp, rest, _ := strings.Cut(strings.TrimPrefix(text, `{"ts":`), ",")
	c := cursor{rest}
	if !strings.HasPrefix(c.value(`"caller":"`), "httplog/httplog.go:") {
		return false
	}
	at := unwrap.ParseEpoch(stamp)
	q.minute, q.after, c.rest = epochMinute(stamp), time.Duration(at.UnixNano()), strings.TrimSuffix(c.rest, "}")
	return !at.IsZero() && jsonKeys.read(c, &q.account)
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

// microseconds reads seconds spelled "06.404389". It takes all eight digits in
// one word, and adds up its halves three times.
func microseconds(text string) (time.Duration, bool) {
	const each = 0x0101010101010101
	digits := binary.LittleEndian.Uint64([]byte(text[1:9]))&^0xFFFF | uint64(text[1])<<8 | uint64(text[0])
	digits ^= '0' * each
	ok := text[2] == '.' && text[0] < '6' && (digits|(digits+6*each))&(0xF0*each) == 0
	digits = (digits*10 + digits>>8) & 0x00FF00FF00FF00FF
	digits = (digits*100 + digits>>16) & 0x0000FFFF0000FFFF
	return time.Duration(uint32(digits*10_000+digits>>32)) * time.Microsecond, ok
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
