package findings_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/request"
	"github.com/klog2otel/klog2otel/internal/source"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

// feeder gives a diagnosis its input directly, and settles it as the engine does.
type feeder struct {
	*findings.Diagnosis
	line, tagged int
}

func newFeeder() *feeder { return &feeder{Diagnosis: findings.New(time.UTC)} }

var (
	appGet = &evidence.Shape{Client: "app", Verb: "get"}
	podsOf = kube.Target{Resource: "pods"}
)

func (f *feeder) slow(at, took time.Duration, cause spans.Cause, change ...func(*request.Facts)) {
	f.line++
	facts := &request.Facts{
		Start: testlog.Epoch.Add(at - took), End: testlog.Epoch.Add(at), File: "audit.log", Line: f.line,
		Process: &source.Process{}, Operation: "Get pods", Handler: "Get", Target: podsOf, Client: "app", Status: 200,
		Waits: []request.Wait{{Cause: cause, Took: took}},
	}
	for _, c := range change {
		c(facts)
	}
	f.AddRequest(facts, func() { f.tagged += min(1, len(facts.Findings)) })
	f.settle(at)
}

// quick adds a second's worth of quick requests.
func (f *feeder) quick(at time.Duration, shape *evidence.Shape, n int) {
	start := testlog.Epoch.Add(at)
	traffic := &evidence.Traffic{Entry: evidence.Entry{File: "audit.log", Start: start, End: start.Add(sec)}}
	for i := range n {
		end := start.Add(sec * time.Duration(i) / time.Duration(n))
		traffic.Samples = append(traffic.Samples, evidence.Sample{Shape: shape, End: end.UnixMicro(), Status: 200})
	}
	f.AddTraffic(traffic)
	f.settle(at)
}

func (f *feeder) settle(at time.Duration) {
	if f.HoldsTooManyRequests() || f.HoldsTooMuchTime() {
		f.Settle(testlog.Epoch.Add(at-2*time.Minute), testlog.Epoch.Add(at+2*time.Minute))
	}
}

// outage adds 40 requests that etcd lets go at one time.
func (f *feeder) outage(at time.Duration) {
	for i := range 40 {
		f.slow(at, 8*sec-time.Duration(i)*150*ms, spans.Etcd)
	}
}

func (f *feeder) finish() []findings.Finding {
	f.Close()
	return f.Findings()
}

func TestTheNewestFaultIsFoundAfterAnyNumberOfRequests(t *testing.T) {
	const refusals = 510_000
	f := newFeeder()
	for i := range refusals {
		f.slow(time.Duration(i)*10*ms, ms, spans.Unknown, func(r *request.Facts) {
			r.Target.Group, r.Proxied, r.QuickFailure, r.Status, r.Error = "metrics.k8s.io", true, true, 503, "unavailable"
		})
	}
	f.outage(2 * time.Hour)
	found := f.finish()
	if brief(found) != "aggregated-api metrics.k8s.io, etcd" || found[0].Failed != refusals || found[1].Requests != 40 {
		t.Fatalf("%s: %+v", brief(found), found)
	}
	if f.tagged != refusals+40 {
		t.Errorf("%d requests were tagged", f.tagged)
	}
}

func TestALongFaultIsOneFindingInEitherOrder(t *testing.T) {
	const n = 20_000
	for _, direction := range []time.Duration{1, -1} {
		f := newFeeder()
		for i := range n {
			f.slow(direction*time.Duration(i)*sec, 1500*ms+time.Duration(i%7)*100*ms, spans.Etcd)
		}
		found := f.finish()
		if brief(found) != "etcd" || found[0].Requests != n || len(found[0].Periods) != 1 || f.tagged != n {
			t.Errorf("direction %d: %s, with %d tagged: %+v", direction, brief(found), f.tagged, found)
		}
	}
}

func TestASteadyTailIsNoFinding(t *testing.T) {
	for _, c := range []struct {
		perSecond int
		took      time.Duration
		cause     spans.Cause
	}{{5, 700 * ms, spans.Unknown}, {40, 700 * ms, spans.Unknown}, {40, 1500 * ms, spans.Queue}, {200, 700 * ms, spans.Etcd}} {
		for _, want := range []string{"", "etcd"} {
			f, random := newFeeder(), rand.New(rand.NewPCG(1, 2))
			for at := time.Duration(0); at < 2*time.Hour; at += sec {
				f.quick(at, appGet, c.perSecond)
				for range c.perSecond {
					if random.Float64() < 0.005 {
						f.slow(at+time.Duration(random.IntN(1000))*ms, c.took, c.cause)
					}
				}
				if want != "" && at == 110*time.Minute {
					f.outage(at)
				}
			}
			found := f.finish()
			if brief(found) != want || want != "" && found[0].End.Sub(found[0].Start) > 30*sec {
				t.Errorf("%+v: got %q, want %q: %+v", c, brief(found), want, found)
			}
		}
	}
}

func TestAThickTailIsAFindingAllDay(t *testing.T) {
	f := newFeeder()
	for at := time.Duration(0); at < 2*time.Hour; at += sec {
		f.quick(at, appGet, 20)
		f.slow(at, 700*ms, spans.Unknown)
	}
	if found := f.finish(); brief(found) != "unknown" || found[0].Requests != 7200 {
		t.Errorf("%s: %+v", brief(found), found)
	}
}

func TestTheBaselineDoesNotLearnAFlood(t *testing.T) {
	f, spawner := newFeeder(), &evidence.Shape{Client: "spawner", Verb: "create"}
	for at := time.Duration(0); at < 90*time.Minute; at += sec {
		if f.quick(at, appGet, 30); at < 5*time.Minute {
			continue
		}
		f.quick(at, spawner, 20)
		for i := range 20 {
			f.slow(at+time.Duration(i)*50*ms, 2*sec, spans.Queue, func(r *request.Facts) { r.Client = "spawner" })
		}
	}
	if found := f.finish(); brief(found) != "request-flood spawner" || found[0].Requests != 85*60*20 {
		t.Errorf("%s: %+v", brief(found), found)
	}
}

func TestFindingsSoFarChangeNothing(t *testing.T) {
	var ids []string
	for _, asksEarly := range []bool{false, true} {
		f := newFeeder()
		for at := time.Duration(0); at < 20*time.Minute; at += 4 * time.Minute {
			if f.outage(at); !asksEarly {
				continue
			}
			f.Settle(testlog.Epoch.Add(at), testlog.Epoch.Add(at))
			if soFar := f.Findings(); brief(soFar) != "etcd" || soFar[0].Requests != 40*int(1+at/(4*time.Minute)) {
				t.Fatalf("after %v: %+v", at, soFar)
			}
		}
		found := f.finish()
		ids = append(ids, fmt.Sprint(found[0].ID, found[0].Requests, found[0].Periods))
	}
	if ids[0] != ids[1] {
		t.Errorf("they differ: %q", ids)
	}
}

// etcd's log is small, so a follower reads it ahead of the time that it judges.
func TestAFindingCanBeToldBeforeItsMainLinesAreJudged(t *testing.T) {
	var reports []findings.Report
	m := findings.NewMonitor(time.UTC, func(r findings.Report) { reports = append(reports, r) })
	add := func(at time.Duration, kind evidence.Kind) {
		when := testlog.Epoch.Add(at)
		m.AddEvent(&evidence.Event{Entry: evidence.Entry{File: "etcd.log", Start: when, End: when}, Kind: kind, Reporter: evidence.Etcd})
	}
	add(19*sec, evidence.LeaderLost)
	for at := 21 * sec; at < 40*sec; at += 2 * sec {
		add(at, evidence.ElectionStarted)
	}
	m.Advance(testlog.Epoch.Add(20 * sec))
	m.Advance(testlog.Epoch.Add(45 * sec))
	if len(reports) != 1 || reports[0].Kind != findings.EtcdQuorum {
		t.Errorf("got %+v", reports)
	}
}
