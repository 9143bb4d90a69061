package chaos

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// Requests makes up what an API server prints about slow requests, as a container
// runtime stores it.
type Requests struct {
	Random *rand.Rand
	Blocks int // so far

	clock time.Time
}

// A Request is some whole lines of a log.
type Request struct {
	Text    string
	AuditID string

	// Cuttable is the length of the part in which a writer may pause. A line that
	// comes long after its block is rightly not joined to it.
	Cuttable int
}

// Next returns one request, in one of the shapes that need the most care: nested,
// printed as two blocks, followed by a line that marks it as failed, or so long
// that the runtime splits its line.
func (r *Requests) Next() Request {
	if r.clock.IsZero() {
		r.clock = time.Date(2026, 3, 10, 9, 0, 0, 0, time.UTC)
	}
	r.clock = r.clock.Add(time.Duration(1+r.Random.IntN(200)) * time.Millisecond)
	id := fmt.Sprintf("%08x-%04x-4000-8000-%012x", r.Random.Uint32(), r.Random.IntN(1<<16), r.Blocks)
	const path = "/api/v1/namespaces/shop/configmaps"
	fields := "audit-id:" + id + ",client:10.0.0.7,protocol:HTTP/2.0,resource:configmaps,url:" + path +
		",verb:POST,user-agent:kubectl/v1.29.4"
	etcd := "audit-id:" + id + ",key:/configmaps/shop/cart,type:*core.ConfigMap"
	stored := `---"Object stored in database" 890ms (` + r.ago(2) + ")"

	text := r.line(r.klog('I', "httplog.go:132") +
		`"HTTP" verb="GET" URI="/readyz" latency="1.2ms" userAgent="kube-probe/1.29" resp=200`)
	var note string
	switch r.Random.IntN(20) {
	case 0, 1, 2, 3:
		text += r.block("Create etcd3", etcd, 880, `---"Txn call succeeded" 870ms (`+r.ago(3)+")") +
			r.block("Create", fields, 900, stored)
	case 4, 5:
		note = r.line(r.klog('E', "wrap.go:54") +
			`timeout or abort while handling: method=POST URI="` + path + `" audit-ID="` + id + `"`)
		text += r.block("Create", fields, 900, stored)
	case 6:
		text += r.block("Create", fields+strings.Repeat("é", runtimeLine/2), 900, stored)
	default:
		text += r.block("Create", fields, 900, `["Create etcd3" `+etcd+" 880ms ("+r.ago(880)+")",
			` ---"Txn call succeeded" 870ms (`+r.ago(3)+")]", stored)
	}
	return Request{Text: text + note, AuditID: id, Cuttable: len(text) - 1}
}

func (r *Requests) ago(ms int) string {
	return r.clock.Add(-time.Duration(ms) * time.Millisecond).Format("15:04:05.000")
}

func (r *Requests) klog(severity rune, caller string) string {
	return fmt.Sprintf("%c%s       1 %s] ", severity, r.clock.Format("0102 15:04:05.000000"), caller)
}

func (r *Requests) block(name, fields string, ms int, items ...string) string {
	r.Blocks++
	marker, began := fmt.Sprintf("Trace[%d]: ", r.Random.Int32()), r.clock.Add(-time.Duration(ms)*time.Millisecond)
	text := r.line(fmt.Sprintf("%s%s%q %s (%s) (total time: %dms):",
		r.klog('I', "trace.go:236"), marker, name, fields, began.Format("02-Jan-2006 15:04:05.000"), ms))
	for _, item := range items {
		text += r.line(marker + item)
	}
	return text + r.line(fmt.Sprintf("%s[%dms] [%[2]dms] END", marker, ms))
}

// runtimeLine is where CRI-O splits a line.
const runtimeLine = 8 << 10

func (r *Requests) line(text string) (frames string) {
	stamp := r.clock.Format(time.RFC3339Nano)
	for ; len(text) > runtimeLine; text = text[runtimeLine:] {
		frames += stamp + " stderr P " + text[:runtimeLine] + "\n"
	}
	return frames + stamp + " stderr F " + text + "\n"
}
