package testlog

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Epoch is when the log of [Write] begins.
var Epoch = time.Date(2026, 3, 10, 9, 0, 0, 0, time.UTC)

// A Request is one for [Write] to print. It calls a webhook, then etcd, and then
// spends time that the log does not account for. Times are in milliseconds.
type Request struct {
	At                     int // after Epoch
	Webhook, Etcd, Unknown int
	Handler, Path, Agent   string // by default, test creates a ConfigMap
	Error                  string // from etcd
}

// AuditID returns the audit-id of the request with that index.
func AuditID(index int) string { return fmt.Sprintf("%08x-0000-4000-8000-000000000000", index) }

// Write returns the log that an API server prints for the requests.
func Write(requests ...Request) string {
	var log strings.Builder
	for i, r := range requests {
		total := r.Webhook + r.Etcd + r.Unknown
		at := func(ms int) time.Time { return Epoch.Add(time.Duration(r.At+ms) * time.Millisecond) }
		piece := func(format string, args ...any) {
			fmt.Fprintf(&log, "Trace[%d]: %s\n", i+1, fmt.Sprintf(format, args...))
		}
		const stamp = "15:04:05.000"
		piece("%q audit-id:%s,url:%s,user-agent:%s (%s) (total time: %dms):", cmp.Or(r.Handler, "Create"), AuditID(i),
			cmp.Or(r.Path, "/api/v1/namespaces/shop/configmaps"), cmp.Or(r.Agent, "test/v1.0"),
			at(0).Format("02-Jan-2006 "+stamp), total)
		if r.Webhook > 0 {
			piece(`["Call mutating webhook" webhook:hook.example.com %dms (%s)`, total, at(0).Format(stamp))
			piece(` ---"Request completed" %dms (%s)]`, r.Webhook, at(r.Webhook).Format(stamp))
		}
		if r.Etcd > 0 {
			outcome := `"Txn call succeeded"`
			if r.Error != "" {
				outcome = `"Txn call failed" err:` + r.Error
			}
			piece(`["Create etcd3" key:/configmaps/shop/a %dms (%s)`, total-r.Webhook, at(r.Webhook).Format(stamp))
			piece(` ---%s %dms (%s)]`, outcome, r.Etcd, at(r.Webhook+r.Etcd).Format(stamp))
		}
		piece("[%v] [%[1]v] END", time.Duration(total)*time.Millisecond)
	}
	return log.String()
}
