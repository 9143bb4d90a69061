package chaos

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// Requests makes up what an API server and its etcd log about slow requests, as a
// node stores it.
type Requests struct {
	Random *rand.Rand
	Blocks int // so far
	// Blockless lets some requests print no block.
	Blockless bool
	// Background lets etcd make calls for no request.
	Background bool

	clock time.Time
}

// Lines has some text for each log of a node.
type Lines struct{ APIServer, Audit, Etcd string }

// A Request is some whole lines of each log.
type Request struct {
	Lines
	AuditID string

	// Cuttable is the length of the part of APIServer in which a writer may pause. A
	// line that comes long after its block is rightly not joined to it.
	Cuttable int
}

// Next returns one request, in one of the shapes that need the most care: nested,
// printed as two blocks or as none, followed by a line that marks it as failed,
// or so long that the runtime splits its line.
func (r *Requests) Next() Request {
	if r.clock.IsZero() {
		r.clock = time.Date(2026, 3, 10, 9, 0, 0, 0, time.UTC)
	}
	r.clock = r.clock.Add(time.Duration(1+r.Random.IntN(200)) * time.Millisecond)
	id := fmt.Sprintf("%08x-%04x-4000-8000-%012x", r.Random.Uint32(), r.Random.IntN(1<<16), r.Blocks)
	const path = "/api/v1/namespaces/shop/configmaps"
	fields := "audit-id:" + id + ",client:10.0.0.7,protocol:HTTP/2.0,resource:configmaps,url:" + path +
		",verb:POST,user-agent:kubectl/v1.29.4"
	name := "cart-" + id[:8]
	etcd := "audit-id:" + id + ",key:/configmaps/shop/" + name + ",type:*core.ConfigMap"
	calls := r.transaction("/registry/configmaps/shop/" + name)
	stored := `---"Object stored in database" 890ms (` + r.ago(2) + ")"

	text := r.line(r.klog('I', "httplog.go:132") +
		`"HTTP" verb="GET" URI="/readyz" latency="1.2ms" userAgent="kube-probe/1.29" resp=200`)
	var note string
	switch r.Random.IntN(25) {
	case 0, 1, 2, 3:
		text += r.block("Create etcd3", etcd, 880, `---"Txn call succeeded" 870ms (`+r.ago(3)+")") +
			r.block("Create", fields, 900, stored)
	case 4, 5:
		note = r.line(r.klog('E', "wrap.go:54") +
			`timeout or abort while handling: method=POST URI="` + path + `" audit-ID="` + id + `"`)
		text, calls = text+r.block("Create", fields, 900, stored), ""
	case 6:
		text, calls = text+r.block("Create", fields+strings.Repeat("é", runtimeLine/2), 900, stored), ""
	case 7, 8, 9, 10, 11:
		if r.Blockless {
			break
		}
		fallthrough
	default:
		text += r.block("Create", fields, 900, `["Create etcd3" `+etcd+" 880ms ("+r.ago(880)+")",
			` ---"Txn call succeeded" 870ms (`+r.ago(3)+")]", stored)
	}
	lines := Lines{APIServer: text + note, Audit: r.auditEvent(id, path, name), Etcd: calls + r.etcdByItself()}
	return Request{Lines: lines, AuditID: id, Cuttable: len(text) - 1}
}

func (r *Requests) auditEvent(id, path, name string) string {
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":%q,`+
		`"stage":"ResponseComplete","requestURI":%q,"verb":"create","user":{"username":"shopkeeper"},`+
		`"sourceIPs":["10.0.0.7"],"userAgent":"kubectl/v1.29.4",`+
		`"objectRef":{"resource":"configmaps","namespace":"shop","name":%q,"apiVersion":"v1"},`+
		`"responseStatus":{"metadata":{},"code":201},"requestReceivedTimestamp":%q,"stageTimestamp":%q,`+
		`"annotations":{"apiserver.latency.k8s.io/apf-queue-wait":"4ms",`+
		`"apiserver.latency.k8s.io/total":"905ms"}}`+"\n",
		id, path, name, r.stamp(905), r.stamp(0))
}

// transaction returns etcd's two lines for a put: its trace, and the outline that names the key.
func (r *Requests) transaction(key string) string {
	return r.line(fmt.Sprintf(`{"level":"info","ts":%q,"caller":"traceutil/trace.go:172",`+
		`"msg":"trace[%d] transaction",`+
		`"detail":"{read_only:false; response_revision:%d; number_of_response:1; }","duration":"868ms",`+
		`"start":%q,"end":%[1]q,"steps":["trace[%[2]d] 'process raft request'  (duration: 867ms)"],"step_count":1}`,
		r.stamp(4), r.Random.Int32(), r.Blocks, r.stamp(872))) +
		r.line(fmt.Sprintf(`{"level":"warn","ts":%q,"caller":"v3rpc/interceptor.go:202","msg":"request stats",`+
			`"start time":%q,"time spent":"868.2ms","remote":"127.0.0.1:41842","response type":"/etcdserverpb.KV/Txn",`+
			`"request content":"compare:<target:MOD key:\"%s\" mod_revision:0 > `+
			`success:<request_put:<key:\"%[3]s\" value_size:321 >> failure:<>"}`, r.stamp(4), r.stamp(872), key))
}

// etcdByItself sometimes returns an event, which bears on several requests, or a call for none.
func (r *Requests) etcdByItself() string {
	switch n := r.Random.IntN(50); {
	case n == 0:
		return r.line(fmt.Sprintf(
			`{"level":"warn","ts":%q,"caller":"wal/wal.go:805","msg":"slow fdatasync","took":"700ms"}`, r.stamp(0)))
	case n == 1 && r.Background:
		return r.line(fmt.Sprintf(`{"level":"info","ts":%q,"caller":"traceutil/trace.go:172","msg":"trace[%d] range",`+
			`"detail":"{range_begin:/registry/health; range_end:; response_count:0; response_revision:%d; }",`+
			`"duration":"300ms","start":%q,"end":%[1]q,"steps":[],"step_count":0}`,
			r.stamp(0), r.Random.Int32(), r.Blocks, r.stamp(300)))
	}
	return ""
}

func (r *Requests) stamp(msAgo int) string {
	return r.clock.Add(-time.Duration(msAgo) * time.Millisecond).Format("2006-01-02T15:04:05.000000Z")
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
