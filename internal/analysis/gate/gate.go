package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/analysis/load"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/pipeline/filter"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// A Gate takes every trace of some logs, and then judges its limits.
type Gate struct {
	Limits []Limit
	Filter *filter.Filter

	// timesAny says that the logs time some request that the filter names, whether or
	// not it was slow enough, or failed, as the filter may also ask.
	timesAny       bool
	slow           []time.Duration
	longest        time.Duration
	longestName    string
	errors         int
	slowBy, failBy byOperation
}

// byOperation counts requests, to say which operation has most.
type byOperation struct {
	names  stats.Names
	counts []int
}

func (b *byOperation) add(t *spans.Trace) {
	number := b.names.Number(t.Root.Name)
	if int(number) == len(b.counts) {
		b.counts = append(b.counts, 0)
	}
	b.counts[number]++
}

func (b *byOperation) most() string {
	if b.counts == nil {
		return ""
	}
	return b.names.All[slices.Index(b.counts, slices.Max(b.counts))]
}

// AddTrace takes a trace, and whether the filter chose it.
func (g *Gate) AddTrace(t *spans.Trace, chosen bool) {
	if len(g.Limits) == 0 || !t.IsRequest() || t.IsLongRunning() {
		return
	}
	if !chosen {
		named := *g.Filter
		named.MinDuration, named.Errors = 0, false
		g.timesAny = g.timesAny || named.Match(t)
		return
	}
	g.timesAny = true
	if t.Failed() {
		g.errors++
		g.failBy.add(t)
	}
	if length := t.Duration(); length >= evidence.Slow {
		g.slow = append(g.slow, length)
		if g.slowBy.add(t); length > g.longest {
			g.longest, g.longestName = length, strings.Clone(t.Root.Name)
		}
	}
}

// An Outcome is how the logs stand to a limit.
type Outcome string

// The outcomes.
const (
	Kept     Outcome = "kept"
	Exceeded Outcome = "exceeded"
	Unknown  Outcome = "unknown"
)

// A Basis is the requests that a figure is of.
type Basis string

// The bases.
const (
	AllTraffic   Basis = "all-traffic"
	SlowRequests Basis = "slow-requests"
)

// A Result is one limit, judged. Users script against its JSON.
type Result struct {
	Limit   string  `json:"limit"`
	Outcome Outcome `json:"outcome"`
	// Value is in milliseconds, percent or a count. It is nil if it is not known, as
	// for a length that is only known not to be slow.
	Value *float64 `json:"value"`
	Of    Basis    `json:"of,omitempty"`
	// Summary gives the figure, or why there is none. It quotes nothing from the logs.
	Summary string `json:"summary"`
	// Worst is the operation that did most to exceed the limit, or the first finding.
	Worst string `json:"worst,omitempty"`
}

func (r Result) String() string {
	if r.Worst == "" {
		return r.Limit + ": " + r.Summary
	}
	return fmt.Sprintf("%s: %s (worst: %s)", r.Limit, r.Summary, r.Worst)
}

// Judge gives a result for each limit. The traffic may be nil.
func (g *Gate) Judge(traffic *load.Summary, found []findings.Finding) (results []Result) {
	slices.Sort(g.slow)
	for _, l := range g.Limits {
		var r Result
		switch l.Figure {
		case Findings:
			r = judgeFindings(l, found)
		case Slow:
			r = judgeCount(l, len(g.slow), "took 500ms or more", g.slowBy.most(), traffic)
		case Errors:
			r = judgeCount(l, g.errors, "failed", g.failBy.most(), traffic)
		default:
			r = g.judgeLength(l, traffic)
		}
		// A log of events alone can show a finding, though it cannot show that there is none.
		if why := g.lack(traffic); why != "" && (l.Figure != Findings || r.Outcome != Exceeded || g.misses() != "") {
			r = unknown(why)
		}
		if r.Limit = l.Text; r.Outcome != Exceeded {
			r.Worst = ""
		}
		results = append(results, r)
	}
	return results
}

// misses says what the filter names that the logs do not have.
func (g *Gate) misses() string {
	if keys := g.Filter.UnseenKeys(); len(keys) > 0 {
		return "no request has a key that --where names"
	}
	if slices.ContainsFunc(g.Filter.IDs, func(id *filter.ID) bool { return !id.Matched() }) {
		return "no slow or failed request has an --id that is given"
	}
	return ""
}

// lack says why no limit can be kept, if none can.
func (g *Gate) lack(traffic *load.Summary) string {
	const more = "an audit log or \"HTTP\" lines (-v=3) would show that none was slow"
	switch {
	case g.timesAny || traffic.Proves():
		return g.misses()
	case traffic == nil && g.Filter.IsZero():
		return "these logs time no request; " + more
	case traffic == nil:
		return cmp.Or(g.misses(), "these logs time no request that passes the filters; "+more)
	case g.Filter.IsZero():
		return "all requests in these logs are long-running"
	}
	return cmp.Or(g.misses(), "no request passes the filters")
}

func unknown(why string) Result { return Result{Outcome: Unknown, Summary: why} }

func judged(l Limit, value float64, summary string) Result {
	r := Result{Outcome: Kept, Value: &value, Summary: summary}
	if l.isExceededBy(value) {
		r.Outcome = Exceeded
	}
	return r
}

func judgeFindings(l Limit, found []findings.Finding) Result {
	r := judged(l, float64(len(found)), words.Count(len(found), "finding"))
	if len(found) > 0 {
		r.Worst = strings.TrimSpace(string(found[0].Kind) + " " + found[0].Culprit)
	}
	return r
}

// judgeCount counts traces, which every filter can choose among.
func judgeCount(l Limit, n int, what, worst string, traffic *load.Summary) (r Result) {
	switch {
	case traffic.Proves() && l.isShare:
		if traffic.Measured() == nil {
			return unknown("a share needs all traffic, which cannot be chosen by these filters")
		}
		share := 100 * float64(n) / float64(traffic.Covered)
		r = judged(l, share, fmt.Sprintf("%.3g%% of requests %s, %d of %d", share, what, n, traffic.Covered))
	case l.isShare:
		return unknown(`a share needs all traffic, from an audit log or "HTTP" lines (-v=3)`)
	case traffic.Proves() || l.Figure == Slow:
		r = judged(l, float64(n), words.Count(n, "request")+" "+what)
	default:
		r = judged(l, float64(n), words.Count(n, "slow request")+" "+what+"; these logs do not show quick failures")
	}
	if r.Of, r.Worst = AllTraffic, worst; !traffic.Proves() {
		r.Of = SlowRequests
	}
	return r
}

func (g *Gate) judgeLength(l Limit, traffic *load.Summary) (r Result) {
	length, worst, of, whose := g.slowLength(l.Figure), g.longestName, SlowRequests, "the slow requests only"
	// An audit policy can leave out a request that a block shows.
	if all := traffic.Measured(); all != nil {
		of, whose = AllTraffic, "all traffic"
		if whole := figureOf(all.Latency, l.Figure); l.Figure != Max || whole >= length {
			length, worst = whole, worstOperation(all, l.Figure)
		}
	}
	isBelowSlow := l.bound < float64(evidence.Slow)
	switch {
	case isBelowSlow && (length == load.Quick || of == SlowRequests && l.Figure != Max):
		return unknown("only requests of 500ms or more are timed here, so a lower limit cannot be judged")
	case length == load.Quick && of == SlowRequests:
		r = Result{Outcome: Kept, Summary: "no request took 500ms or more"}
	case length == load.Quick:
		r = Result{Outcome: Kept, Summary: fmt.Sprintf("%s of %s is below 500ms", l.Figure, whose)}
	default:
		r = judged(l, float64(length), fmt.Sprintf("%s of %s is %s", l.Figure, whose, length))
		*r.Value /= float64(time.Millisecond)
	}
	r.Of, r.Worst = of, worst
	return r
}

func (g *Gate) slowLength(figure Figure) load.Figure {
	if len(g.slow) == 0 {
		return load.Quick
	}
	percent := map[Figure]int{Median: 50, P99: 99, Max: 100}[figure]
	return load.Figure(g.slow[(percent*len(g.slow)+99)/100-1])
}

func figureOf(l load.Latency, figure Figure) load.Figure {
	return map[Figure]load.Figure{Median: l.Median, P99: l.P99, Max: l.Max}[figure]
}

func worstOperation(all *load.Figures, figure Figure) string {
	return slices.MaxFunc(all.Operations, func(a, b load.Operation) int {
		return cmp.Compare(figureOf(a.Latency, figure), figureOf(b.Latency, figure))
	}).Name
}
