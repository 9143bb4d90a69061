package join_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

// parents maps the number of each block with that in its name to its span, and
// to its request's root, which is nil if it has none.
func parents(t *testing.T, log, name string) (blocks, requests map[int64]*spans.Span) {
	blocks, requests = map[int64]*spans.Span{}, map[int64]*spans.Span{}
	for _, trace := range testlog.Traces(t, log) {
		for span, parent := range trace.All() {
			if number := span.Attribute(spans.KeyTraceNumber).AsInt64(); number != 0 && strings.Contains(span.Name, name) {
				if blocks[number] = span; parent != nil {
					requests[number] = parent
				}
			}
		}
	}
	return blocks, requests
}

func TestEtcdBlocksJoinByAuditIDAndWithout(t *testing.T) {
	log := testlog.Read(t, testlog.Capture("v1.25"))
	blocks, requests := parents(t, log, "etcd3")
	var withID int
	for number, block := range blocks {
		if id := text(block, spans.KeyAuditID); id != "" {
			withID++
			if requests[number] == nil || text(requests[number], spans.KeyAuditID) != id || text(block, spans.KeyJoinedBy) != "audit-id" {
				t.Errorf("block %d is not under its request", number)
			}
		}
	}
	for _, replacement := range []string{"", "audit-id:,"} {
		_, guessed := parents(t, regexp.MustCompile(`audit-id:[^,]*,`).ReplaceAllString(log, replacement), "etcd3")
		for number, request := range guessed {
			if requests[number] == nil || requests[number].Attribute(spans.KeyTraceNumber) != request.Attribute(spans.KeyTraceNumber) {
				t.Errorf("without audit-ids, block %d has another parent", number)
			}
		}
		t.Logf("%d of %d joined without audit-ids", len(guessed), withID)
		if withID == 0 || 100*len(guessed) < 80*withID {
			t.Error("too few")
		}
	}
}

func TestOldBlocksJoinByTime(t *testing.T) {
	for _, capture := range []string{"v1.18", "v1.21", "v1.25"} {
		log := testlog.Read(t, testlog.Capture(capture))
		etcd, etcdParents := parents(t, log, "etcd3")
		webhooks, webhookParents := parents(t, log, "webhook")
		t.Logf("%s: %d of %d etcd blocks and %d of %d webhook blocks joined", capture, len(etcdParents), len(etcd), len(webhookParents), len(webhooks))
		if len(etcd)*len(webhooks) == 0 || 100*len(etcdParents) < 80*len(etcd) || 100*len(webhookParents) < 60*len(webhooks) {
			t.Errorf("%s: too few", capture)
		}
		for number, request := range webhookParents {
			want := map[string]string{"CREATE": "Create configmaps", "UPDATE": "Update configmaps, Patch configmaps"}[text(webhooks[number], "operation")]
			if !strings.Contains(want, request.Name) {
				t.Errorf("%s: webhook block %d is under %s", capture, number, request.Name)
			}
		}
	}
}

// old prints a block of 1.22 that starts and ends so many ms after 09:00.
func old(number int, nameAndFields string, start, end int) string {
	return fmt.Sprintf("Trace[%d]: %s (10-Mar-2026 09:00:%06.3f) (total time: %dms):\nTrace[%[1]d]: [%[4]dms] [%[4]dms] END\n", number, nameAndFields, float64(start)/1000, end-start)
}

func TestDoubtfulBlocksStayApart(t *testing.T) {
	const (
		update  = `"Update" url:/api/v1/namespaces/a/pods/b`
		etcd    = `"GuaranteedUpdate etcd3" type:*core.Pod`
		webhook = `"Call mutating webhook" webhook:w,resource:/v1, Resource=pods,subresource:,operation:UPDATE`
	)
	for name, c := range map[string]struct {
		log    string
		traces int
	}{
		"one candidate joins":             {old(1, etcd, 1, 900) + old(2, update, 0, 900), 1},
		"two requests fit one block":      {old(1, etcd, 1, 900) + old(2, update, 0, 900) + old(3, update, 0, 901), 3},
		"two blocks fit one request":      {old(1, etcd, 1, 900) + old(2, etcd, 2, 900) + old(3, update, 0, 900), 3},
		"their starts tell them apart":    {old(1, etcd, 1, 900) + old(2, etcd, 21, 900) + old(3, update, 0, 900) + old(4, update, 20, 900), 2},
		"the type disagrees":              {old(1, `"GuaranteedUpdate etcd3" type:*core.Node`, 1, 900) + old(2, update, 0, 900), 2},
		"the key disagrees":               {old(1, `"GuaranteedUpdate etcd3" key:/pods/a/bb`, 1, 900) + old(2, update, 0, 900), 2},
		"it ends too early":               {old(1, etcd, 1, 850) + old(2, update, 0, 900), 2},
		"another pod printed it":          {prefixed("[pod/a/api] ")(old(1, etcd, 1, 900)) + prefixed("[pod/b/api] ")(old(2, update, 0, 900)), 2},
		"a webhook is merely contained":   {old(1, webhook, 200, 800) + old(2, update, 0, 2000), 2},
		"a webhook waits for its request": {old(1, webhook, 1, 800) + old(2, `"x"`, 0, 9000) + old(3, etcd, 1, 20000) + old(4, update, 0, 20000) + old(5, `"y"`, 0, 30000), 4},
	} {
		if got := len(testlog.Traces(t, c.log)); got != c.traces {
			t.Errorf("%s: %d traces, want %d", name, got, c.traces)
		}
	}
}

func TestLinesBesideABlockFailIt(t *testing.T) {
	const (
		path    = "/api/v1/namespaces/shop/pods/web"
		head    = "E0310 09:00:09.000900 1 x.go:1] "
		webhook = `["Call validating webhook" webhook:policy 8999ms (09:00:00.001)]`
		late    = head + `post-timeout activity - time-elapsed: 3µs, PUT "` + path + `" result: <nil>` + "\n"
	)
	one := request("Update", "a", "b", webhook)
	two := one + strings.ReplaceAll(request("Update", "b", "b"), "[7]", "[8]")
	for name, c := range map[string]struct {
		log  string
		want string // the failed spans
	}{
		"abort":                       {one + head + `timeout or abort while handling: method=PUT URI="/x" audit-ID="a"`, "Update pods"},
		"structured abort":            {one + head + `"Timeout or abort while handling" logger="UnhandledError" method="PUT" URI="/x" auditID="a"`, "Update pods"},
		"abort in JSON":               {one + `{"ts":1773133209000.9,"msg":"Timeout or abort while handling","method":"PUT","auditID":"a"}`, "Update pods"},
		"another request's abort":     {one + head + `timeout or abort while handling: method=PUT URI="/x" audit-ID="b"`, ""},
		"post-timeout":                {one + late, "Update pods"},
		"structured post-timeout":     {one + head + `"Post-timeout activity" timeElapsed="1ms" method="PUT" path="` + path + `" result=null`, "Update pods"},
		"post-timeout in JSON":        {one + `{"ts":1773133209000.9,"msg":"Post-timeout activity","timeElapsed":"8µs","method":"PUT","path":"` + path + `"}`, "Update pods"},
		"post-timeout of another way": {one + strings.Replace(late, "PUT", "GET", 1), ""},
		"post-timeout much later":     {one + strings.Replace(late, "09.000", "09.200", 1), ""},
		"one post-timeout for two":    {two + late, ""},
		"two post-timeouts for two":   {two + late + strings.Replace(late, "3µs", "4µs", 1), "Update pods, Update pods"},
		"webhook fails closed":        {head + "Failed calling webhook, failing closed policy: boom\n" + one, "Update pods, Call validating webhook policy"},
		"webhook fails open":          {head + "Failed calling webhook, failing open policy: boom\n" + one, "Call validating webhook policy"},
		"another webhook fails":       {head + "Failed calling webhook, failing open images: boom\n" + one, ""},
	} {
		var failed []string
		for _, trace := range testlog.Traces(t, c.log) {
			for span := range trace.All() {
				if span.Error != "" {
					failed = append(failed, span.Name)
				}
			}
		}
		if got := strings.Join(failed, ", "); got != c.want {
			t.Errorf("%s: failed: %q, want %q", name, got, c.want)
		}
	}
}

func TestSchedulersLeaseTimedOut(t *testing.T) {
	var failed []string
	for _, trace := range testlog.Traces(t, testlog.Read(t, testlog.CI(t, "one-line-large.txt"))) {
		if trace.Failed() && strings.HasSuffix(text(trace.Root, spans.KeyPath), "/leases/kube-scheduler") {
			failed = append(failed, text(trace.Root, spans.KeyAuditID))
		}
	}
	equal(t, strings.Join(failed, " "), "753d277d-8f2e-47d5-a9fc-7370f23b5d13")
}
