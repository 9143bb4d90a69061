package klog2otelconnector_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/otel/attribute"

	klog2otelconnector "github.com/klog2otel/klog2otel/connector"
	"github.com/klog2otel/klog2otel/convert"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func TestLinesGiveWhatConvertDoes(t *testing.T) {
	for _, name := range []string{
		"captures/v1.18/kube-apiserver.log", "captures/v1.25/kube-apiserver.log", "captures/v1.31-json/kube-apiserver.log", "captures/v1.34/kube-apiserver.log",
		"forms/cri-partial-lines.log", "forms/docker-json.log", "forms/journal-iso-berlin.log", "forms/kubectl-prefix-two-pods.log",
		"cases/error-with-newlines.log", "cases/latin1-user-agent.log", "cases/ends-mid-block.log", "cases/other-components.log",
	} {
		for _, size := range []int{1, 7, 1000} {
			t.Run(fmt.Sprint(name, "/", size), func(t *testing.T) {
				log, r := testlog.Read(t, testlog.Path(name)), newRig(t)
				r.send(batches(nil, log, size)...)
				r.finish(converted(t, log, convert.Options{}))
			})
		}
	}
}

func TestWholeBlocksAsStringsAndAsBytes(t *testing.T) {
	r := newRig(t)
	r.send(batch(nil, block(1)), each(batch(nil, block(2)+block(3)), func(record plog.LogRecord) {
		text := record.Body().Str()
		record.Body().SetEmptyBytes().FromRaw([]byte(text))
	}))
	r.finish(converted(t, block(1)+block(2)+block(3), convert.Options{}))
}

func TestParsedBodies(t *testing.T) {
	read := func(name string) string { return testlog.Read(t, testlog.Path(name)) }
	var gke []json.RawMessage
	var eks struct{ Events []json.RawMessage }
	must(t, json.Unmarshal([]byte(read("forms/gke-logging-newest-first.json")), &gke))
	must(t, json.Unmarshal([]byte(read("forms/eks-filter-log-events.json")), &eks))
	asLines := func(entries []json.RawMessage) (log string) {
		for _, entry := range entries {
			line, err := json.Marshal(entry)
			must(t, err)
			log += string(line) + "\n"
		}
		return log
	}
	var broken string
	for line := range strings.Lines(read("cases/error-with-newlines.log")) {
		entry, _ := json.Marshal(map[string]string{"MESSAGE": strings.TrimSuffix(line, "\n"), "_HOSTNAME": "cp-1"})
		broken += string(entry) + "\n"
	}
	for name, log := range map[string]string{
		"klog": read("captures/v1.31-json/kube-apiserver.log"), "journal": read("forms/journal.json"), "docker": read("forms/docker-json.log"),
		"AKS": read("forms/aks-diagnostics.json"), "EKS": asLines(eks.Events), "GKE": asLines(gke), "error over several entries": broken,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for _, logs := range batches(nil, log, 3) {
				r.send(parsed(t, logs))
			}
			r.finish(converted(t, log, convert.Options{}))
		})
	}
}

func TestOtherRecordsLeaveNothing(t *testing.T) {
	r := newRig(t)
	r.send(plog.NewLogs(), batch(nil), batch(nil, "", "hello"), parsed(t, batch(nil, "null", "1.5", "true", `["a"]`, `{"a":{"b":[1]}}`)))
	r.counts(map[string]int64{"sources": 0, "held_bytes": 0, "warnings": 0})
	r.finish(nil)
}

func TestResourceReachesTheSpans(t *testing.T) {
	for name, c := range map[string]struct {
		given map[string]any
		want  []attribute.KeyValue
	}{
		"types": {
			map[string]any{"k8s.cluster.name": "eu\xff", "restarts": 2, "spot": true, "weight": 0.5, "zones": []any{"a", "b"}, "blank": ""},
			[]attribute.KeyValue{
				attribute.String("k8s.cluster.name", "eu\uFFFD"), attribute.Int("restarts", 2), attribute.Bool("spot", true),
				attribute.Float64("weight", 0.5), attribute.String("zones", `["a","b"]`),
			},
		},
		"the container names the service": {
			map[string]any{"k8s.container.name": "k3s", "service.name": "unknown_service:otelcol"},
			[]attribute.KeyValue{attribute.String("k8s.container.name", "k3s"), attribute.String("service.name", "k3s")},
		},
		"unless it has a name": {
			map[string]any{"k8s.container.name": "k3s", "service.name": "api"},
			[]attribute.KeyValue{attribute.String("k8s.container.name", "k3s"), attribute.String("service.name", "api")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.send(batch(c.given, block(1)))
			r.finish(converted(t, block(1), convert.Options{Resource: c.want}))
		})
	}
}

func TestPathNamesThePodAndRotationsAreOneLog(t *testing.T) {
	const path = "/var/log/pods/kube-system_kube-apiserver-cp-1_5f1c0e6a9b7d4c3e8a2f1b0c9d8e7f6a/kube-apiserver/0.log"
	other := strings.Replace(path, "cp-1", "cp-2", 1)
	// Another server's block has the same number, and its lines fall between.
	mine, theirs := lines(block(1)), lines(strings.ReplaceAll(block(1), "8000", "9000"))
	paths := []string{path + ".20260101-000000", other, path + ".20260101-000000", other, path, other, path, other}
	r := newRig(t)
	r.send(each(batch(nil, mine[0], theirs[0], mine[1], theirs[1], mine[2], theirs[2], mine[3], theirs[3]), func(record plog.LogRecord) {
		record.Attributes().PutStr("log.file.path", paths[0])
		paths = paths[1:]
	}))
	r.finish(slices.Concat(converted(t, block(1), convert.Options{Path: path}), converted(t, strings.Join(theirs, ""), convert.Options{Path: other})))
}

func TestZone(t *testing.T) {
	anHourEarlier := pcommon.NewTimestampFromTime(time.Date(2026, 3, 10, 8, 0, 1, 0, time.UTC))
	for name, c := range map[string]struct {
		setting string
		stamp   func(plog.LogRecord, pcommon.Timestamp)
		offset  int
	}{
		"the timestamp reveals it":   {"", plog.LogRecord.SetTimestamp, 1},
		"the observed time does not": {"", plog.LogRecord.SetObservedTimestamp, 0},
		"the setting wins":           {"+09:00", plog.LogRecord.SetTimestamp, 9},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(config *klog2otelconnector.Config) { config.Timezone = c.setting })
			r.send(each(batch(nil, lines(block(1))...), func(record plog.LogRecord) { c.stamp(record, anHourEarlier) }))
			r.finish(converted(t, block(1), convert.Options{Location: time.FixedZone("", c.offset*3600)}))
		})
	}
}

// Even servers that print the very same text stay apart.
func TestManySourcesAtOnce(t *testing.T) {
	log, r := testlog.Read(t, testlog.Capture("v1.25")), newRig(t)
	var want []string
	var senders sync.WaitGroup
	for i := range 8 {
		pod := fmt.Sprint("api-", i)
		want = append(want, converted(t, log, convert.Options{Resource: []attribute.KeyValue{attribute.String("k8s.pod.name", pod), attribute.Int("n", i)}})...)
		senders.Go(func() {
			for _, logs := range batches(map[string]any{"k8s.pod.name": pod, "n": i}, log, 3+i) { // in any order of keys
				if err := r.ConsumeLogs(t.Context(), logs); err != nil {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	r.finish(want)
	r.counts(map[string]int64{"blocks": 8 * 146, "repeats": 0, "warnings": 0})
}

func TestALogSentTwiceCountsOnce(t *testing.T) {
	r := newRig(t)
	r.send(batch(nil, block(1), block(2)), batch(nil, block(1), block(2)))
	r.finish(converted(t, block(1)+block(2), convert.Options{}))
	r.counts(map[string]int64{"blocks": 2, "repeats": 2})
}

func BenchmarkRecordsWithoutBlocks(b *testing.B) {
	without := func(capture string) []string {
		return slices.DeleteFunc(lines(testlog.Read(b, testlog.Capture(capture))), func(line string) bool {
			return strings.Contains(line, "Trace[") || strings.Contains(line, "imeout") || strings.Contains(line, "webhook")
		})
	}
	resource := map[string]any{"k8s.cluster.name": "eu", "k8s.pod.name": "kube-apiserver-cp-1"}
	for name, logs := range map[string]plog.Logs{
		"string": batch(resource, without("v1.30-v4")...),
		"map":    parsed(b, batch(resource, without("v1.31-json")...)),
	} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b)
			for b.Loop() {
				r.send(logs)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*logs.LogRecordCount()), "ns/record")
		})
	}
}

func TestThreeLogsOfANodeAreJoined(t *testing.T) {
	node := func(name string) map[string]any { return map[string]any{"k8s.node.name": name} }
	joined := func(etcdNode string) (calls int) {
		r := newRig(t)
		for name, resource := range map[string]map[string]any{"audit": node("a"), "kube-apiserver": node("a"), "etcd": node(etcdNode)} {
			for _, logs := range batches(resource, testlog.Read(t, testlog.Path("captures/v1.29/"+name+".log")), 50) {
				if name != "kube-apiserver" {
					logs = parsed(t, logs)
				}
				r.send(each(logs, func(record plog.LogRecord) { record.Attributes().PutStr("log.file.path", name) }))
			}
		}
		must(t, r.Shutdown(t.Context()))
		all := strings.Join(r.got(), "\n")
		if users := strings.Count(all, `"user.name"`); users != 56 || r.metric("events") == 0 {
			t.Errorf("%d requests have a user, and %d events are counted", users, r.metric("events"))
		}
		return strings.Count(all, "key-and-time")
	}
	if same, other := joined("a"), joined("b"); same < 15 || other != 0 {
		t.Errorf("%d calls are joined on one node, and %d across two", same, other)
	}
}
