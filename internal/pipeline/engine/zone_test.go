package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

// warningsOf reads each log as a stream. In Live mode the logs never end.
func warningsOf(mode engine.Mode, zone time.Duration, logs ...string) (causes []string) {
	e := &engine.Engine{Mode: mode, Trace: func(*spans.Trace) {}, Warn: func(w engine.Warning) {
		causes = append(causes, w.Cause)
	}}
	for _, log := range logs {
		s := e.Open(engine.Options{Location: time.FixedZone("", int(zone.Seconds())), Samples: true})
		_, _ = s.Write([]byte(log))
		s.End()
	}
	if mode == engine.Live {
		e.Tick(testlog.Epoch)
	} else {
		e.Close()
	}
	return causes
}

func wantWarning(t *testing.T, name string, got []string, want string) {
	t.Helper()
	if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0], want)) {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func TestEventsAZoneFromTheAuditLogGetAWarning(t *testing.T) {
	const open = `"failed-open.validating.webhook.admission.k8s.io/round_0_index_0":"w"`
	for name, c := range map[string]struct {
		line, annotation string
		status           int
		took             time.Duration
	}{
		"open":         {"Failed calling webhook, failing open w: boom", open, 200, time.Second},
		"open at once": {"Failed calling webhook, failing open w: boom", open, 200, 5 * time.Millisecond},
		"closed":       {"Failed calling webhook, failing closed w: boom", "", 500, time.Second},
		"timed out": {
			`post-timeout activity - time-elapsed: 2ms, GET "/api/v1/nodes/n" result: <nil>`, "", 504, time.Minute,
		},
		"aborted": {
			`timeout or abort while handling: method=GET URI="/api/v1/nodes/n" audit-ID="ID"`, "", 504, time.Minute,
		},
	} {
		// A failure every five minutes fits other offsets too, but fewer times.
		for _, every := range []time.Duration{7 * time.Second, 5 * time.Minute} {
			var lines, audit strings.Builder
			for i := range 12 {
				end, id := testlog.Epoch.Add(time.Duration(i)*every), testlog.AuditID(i)
				fmt.Fprintf(&lines, "E%s 1 a.go:1] %s\n", end.Add(-time.Millisecond).Format("0102 15:04:05.000000"),
					strings.Replace(c.line, `"ID"`, `"`+id+`"`, 1))
				fmt.Fprintf(&audit, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":%q,`+
					`"stage":"ResponseComplete","requestURI":"/api/v1/nodes/n","verb":"get","user":{"username":"u"},`+
					`"responseStatus":{"code":%d},"requestReceivedTimestamp":%q,"stageTimestamp":%q,`+
					`"annotations":{%s}}`+"\n",
					id, c.status, end.Add(-c.took).Format(time.RFC3339Nano), end.Format(time.RFC3339Nano), c.annotation)
			}
			for zone, want := range map[time.Duration]string{
				0: "", -2 * time.Hour: "(2:00 h) ahead of the audit log", 330 * time.Minute: "(5:30 h) behind",
			} {
				for _, mode := range []engine.Mode{engine.Finite, engine.Live} {
					wantWarning(t, name, warningsOf(mode, zone, audit.String(), lines.String()), want)
				}
			}
		}
	}
}

func TestEventsThatNameNoRequestAndLieOutsideTheAuditLogGetAWarning(t *testing.T) {
	const line = `W0310 09:00:01.000000 1 logging.go:55] [core] grpc: addrConn.createTransport failed to connect to ` +
		`{Addr: "127.0.0.1:2379", ServerName: "127.0.0.1:2379", }. Err: connection error: connection refused` + "\n"
	const audit = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a","stage":"ResponseComplete",` +
		`"requestURI":"/api/v1/nodes/n","verb":"get","user":{"username":"u"},` +
		`"requestReceivedTimestamp":"2026-03-10T09:00:02Z","stageTimestamp":"2026-03-10T09:00:05Z"}` + "\n"
	wantWarning(t, "as it is", warningsOf(engine.Finite, 0, audit, line), "")
	wantWarning(t, "in a zone", warningsOf(engine.Finite, time.Hour, audit, line), "--timezone")
}

func TestLiveLogsThatCannotBeJoinedGetAWarning(t *testing.T) {
	api := testlog.Read(t, testlog.Capture("v1.34"))
	audit := testlog.Read(t, testlog.Path("captures/v1.34/audit.log"))
	wantWarning(t, "as they are", warningsOf(engine.Live, 0, api, audit), "")
	wantWarning(t, "in a zone", warningsOf(engine.Live, time.Hour, api, audit), "--timezone")
	wantWarning(t, "in one file", warningsOf(engine.Live, 0, audit+api), "time jumps back")
}
