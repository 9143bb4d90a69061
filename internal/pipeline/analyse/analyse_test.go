package analyse_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/pipeline/analyse"
	"github.com/klog2otel/klog2otel/internal/pipeline/batch"
	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/internal/pipeline/filter"
	"github.com/klog2otel/klog2otel/internal/request"
	"github.com/klog2otel/klog2otel/internal/testing/repeat"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

// usual is one request that waited for etcd. troubled has that, and ten minutes later ten that waited for a webhook.
var usual, troubled = func() (usual, troubled []testlog.Request) {
	usual = []testlog.Request{{Etcd: 600}}
	troubled = append(troubled, usual...)
	for i := range 10 {
		troubled = append(troubled, testlog.Request{At: 600_000 + 1000*i, Webhook: 2000 + 10*i})
	}
	return usual, troubled
}()

func open(t *testing.T, requests []testlog.Request) *analyse.Logs {
	return openFile(t, testlog.Temp(t, "api.log", testlog.Write(requests...)))
}

func openFile(t *testing.T, path string) *analyse.Logs {
	r := batch.Open(batch.Inputs{Paths: []string{path}})
	t.Cleanup(r.Close)
	r.Filter = &filter.Filter{}
	return &analyse.Logs{Reading: r, Zone: time.UTC, Pass: r.Traces(t.Context())}
}

func TestEachAnalysisHasTheSameFinding(t *testing.T) {
	logs := open(t, troubled)
	found := logs.Overview(analyse.OverviewOptions{}).Findings
	if len(found) != 1 || found[0].Kind != findings.WebhookSlow || found[0].Requests != 10 {
		t.Fatalf("got %+v", found)
	}

	slowest := logs.Slowest(2)
	if len(slowest) != 2 || slowest[0].Trace.Duration() != 2090*time.Millisecond || slowest[0].Finding.ID != found[0].ID {
		t.Errorf("the slowest are %+v", slowest)
	}

	var reported []string
	tagged := 0
	for trace := range open(t, troubled).Tagged(func(f engine.Finding) { reported = append(reported, f.ID) }) {
		if trace.Root.Attribute(spans.KeyFindingID).AsString() == found[0].ID {
			tagged++
		}
	}
	if tagged != 10 || len(reported) != 1 || reported[0] != found[0].ID {
		t.Errorf("%d are tagged, and %q reported", tagged, reported)
	}
}

func TestAFindingIsNewOnlyOnTheSideThatHasIt(t *testing.T) {
	if c := analyse.Compare(open(t, usual), open(t, troubled)); len(c.New) != 1 || len(c.Gone) != 0 {
		t.Errorf("of two logs, %d are new and %d gone", len(c.New), len(c.Gone))
	}
	moment, _ := filter.ParseMoment(testlog.Epoch.Add(5*time.Minute).Format(time.RFC3339), time.UTC, time.Now())
	if c, err := open(t, troubled).CompareSplit(moment); err != nil || len(c.New) != 1 || len(c.Gone) != 0 {
		t.Errorf("of a split log: %+v, %v", c, err)
	}
}

func TestARequestIsSetAgainstOneThatNoFindingHarmed(t *testing.T) {
	wanted := func(i int) *analyse.Wanted { return &analyse.Wanted{ID: filter.NewID(testlog.AuditID(i))} }
	pair, err := open(t, troubled).ComparePair(wanted(5), nil)
	if err != nil || pair.B.Duration() != 600*time.Millisecond || !pair.OutsideFindings || !pair.IsSlow {
		t.Errorf("got %+v, %v", pair, err)
	}
	if _, err := open(t, troubled).ComparePair(wanted(5), wanted(99)); err == nil || !strings.Contains(err.Error(), "no request has the id") {
		t.Errorf("against a request that is not there: %v", err)
	}
}

// The log is longer than the joiner holds, so that later blocks are built in the memory of earlier ones.
func TestFactsAreTheSameWhenTracesAreDropped(t *testing.T) {
	entries := repeat.Split(testlog.Read(t, testlog.Capture("v1.29")))
	entries = slices.DeleteFunc(entries, func(e repeat.Entry) bool { return !strings.Contains(e.Text, "Trace[") })
	var log strings.Builder
	for _, text := range (repeat.Log{Entries: entries, Period: time.Second}).Rounds(8000 / len(entries)) {
		log.Write(text)
	}
	path := testlog.Temp(t, "api.log", log.String())
	factsOf := func(needsTrace bool) (all []*request.Facts) {
		openFile(t, path).Diagnose(engine.Observer{
			NeedsTrace: func(*spans.Trace, *request.Facts, bool) bool { return needsTrace },
			Request: func(_ *spans.Trace, f *request.Facts, _ bool) {
				all = append(all, new(*f)) // before the engine notes under which ids it went out
			},
		})
		return all
	}
	got, want := factsOf(false), factsOf(true)
	if len(got) != len(want) || len(want) < 7900 {
		t.Fatalf("%d requests, and %d with their traces", len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("request %d is %+v, and with its trace %+v", i, got[i], want[i])
		}
	}
}
