package testlog

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// A Call is a run of like requests for [Audit] and [HTTPLines] to print.
type Call struct {
	Times       int           // 0 is once
	At, Every   time.Duration // after Epoch, and between them: by default 10ms
	Took        time.Duration
	Verb, URI   string // by default, test gets a ConfigMap
	Agent, User string
	Status      int
}

func eachCall(calls []Call, line func(c Call, id string, start time.Time) string) string {
	var log strings.Builder
	for i, c := range calls {
		c.Verb, c.URI = cmp.Or(c.Verb, "get"), cmp.Or(c.URI, "/api/v1/namespaces/shop/configmaps/a")
		c.Agent, c.User, c.Status = cmp.Or(c.Agent, "test/v1.0"), cmp.Or(c.User, "tester"), cmp.Or(c.Status, 200)
		for n := range max(c.Times, 1) {
			start := Epoch.Add(c.At + time.Duration(n)*cmp.Or(c.Every, 10*time.Millisecond))
			log.WriteString(line(c, AuditID((i+1)<<20+n), start) + "\n")
		}
	}
	return log.String()
}

// Audit returns an audit log of the calls, with no figures.
func Audit(calls ...Call) string {
	return eachCall(calls, func(c Call, id string, start time.Time) string {
		const stamp = "2006-01-02T15:04:05.000000Z"
		return fmt.Sprintf(`{"kind":"Event","auditID":%q,"stage":"ResponseComplete","requestURI":%q,"verb":%q,`+
			`"user":{"username":%q},"userAgent":%q,"responseStatus":{"code":%d},`+
			`"requestReceivedTimestamp":%q,"stageTimestamp":%q}`,
			id, c.URI, c.Verb, c.User, c.Agent, c.Status, start.Format(stamp), start.Add(c.Took).Format(stamp))
	})
}

// HTTPLines returns what an API server prints at -v=3 for the calls, as kubectl
// logs --timestamps saves it.
func HTTPLines(calls ...Call) string {
	return eachCall(calls, func(c Call, id string, start time.Time) string {
		end, verb := start.Add(c.Took), map[string]string{"create": "POST", "update": "PUT"}[c.Verb]
		return fmt.Sprintf(`%s I%s       1 httplog.go:132] "HTTP" verb=%q URI=%q latency=%q userAgent=%q audit-ID=%q `+
			`srcIP="10.0.0.1:4000" resp=%d`, end.Format(time.RFC3339Nano), end.Format("0102 15:04:05.000000"),
			cmp.Or(verb, strings.ToUpper(c.Verb)), c.URI, c.Took, c.Agent, id, c.Status)
	})
}
