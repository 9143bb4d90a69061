// Package report writes one HTML file in which to explore a log's slow requests.
//
// Go works out every number, sentence and comparison. The page's script only
// filters, sorts and draws them. The terms:
//
//   - Every trace has a small record in the catalog, and is kept packed in the archive.
//   - A trace is listed if the page has it. Past a limit, only some are.
//   - An entry is what the list and the timeline know of a listed trace, and its
//     detail is the rest.
//   - A selection is the traces behind a count in the summary or a finding.
//
// Text from a log reaches a report only through a [Builder] and [About].
package report

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/analysis/compare"
	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/analysis/load"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/render/view"
	"github.com/klog2otel/klog2otel/internal/request"
	"github.com/klog2otel/klog2otel/internal/source"
	"github.com/klog2otel/klog2otel/spans"
)

// About says what a report was made from, and what was found in it.
type About struct {
	Title    string // the logs
	Filters  string // as typed, or ""
	Warnings int
	Unread   string // as in [stats.Summary]
	Zone     *time.Location
	Findings []findings.Finding
	Paths    view.Paths
	// NodeOf names a log's node as the findings do, or returns "".
	NodeOf func(file string, process source.Process) string
	// InPeriod reports whether the filters take in a time.
	InPeriod func(time.Time) bool
}

// A Builder takes traces that have their ids and their text.
type Builder struct {
	collector  stats.Collector
	candidates compare.Candidates
	catalog    catalog
	shortlist  shortlist
	archive    archive
	early      map[*request.Facts]packed
	logs       processLogs
	events     events.Log
	rates      load.Rates
	load       load.Collector

	// archiveLimit is [maxArchiveBytes], except in tests.
	archiveLimit int
}

// New returns a Builder that lists the limit slowest traces, and those that the
// report links to. The filter, which may be nil, chooses among all traffic.
func New(limit int, filter load.Filter) *Builder {
	return &Builder{
		collector: stats.Collector{Slowest: min(tableRows, limit), ListStalls: true}, shortlist: newShortlist(limit),
		early: map[*request.Facts]packed{}, logs: processLogs{},
		load: load.Collector{Filter: filter}, archiveLimit: maxArchiveBytes,
	}
}

// maxTraces is how many traces a report keeps a record of, in about 250 bytes each.
const maxTraces = 3_000_000

// packed is all that is left of a trace once it is in the archive.
type packed struct {
	root  trace.SpanID
	place place
	bytes int32 // see [sizeOf]
}

func (b *Builder) pack(t *spans.Trace) packed {
	p := packed{root: t.Root.ID, place: nowhere, bytes: sizeOf(t)}
	if b.archive.bytes < b.archiveLimit {
		p.place = b.archive.add(t)
	}
	return p
}

// PackEarly may take a trace ahead of [Builder.Add], so that its spans need not stay in memory
// until its findings are known. It reports whether Add still needs the trace, which it never does.
func (b *Builder) PackEarly(t *spans.Trace, f *request.Facts, chosen bool) bool {
	if chosen {
		b.early[f] = b.pack(t)
	}
	return false
}

// Add takes every trace, and whether the filter chose it. The trace is nil if PackEarly has had it.
func (b *Builder) Add(t *spans.Trace, f *request.Facts, chosen bool) {
	if t != nil {
		b.PackEarly(t, f, chosen)
	}
	p := b.early[f]
	delete(b.early, f)

	b.collector.Add(&spans.Trace{Root: &spans.Span{ID: p.root}}, f, chosen) // with no key to group by, it reads no more
	b.load.AddRequest(f, chosen)
	log := b.logs.of(f.File, *f.Process)
	if chosen && b.Err() == nil {
		b.candidates.Add(p.root, f)
		b.shortlist.add(f, b.catalog.add(p, f, log))
	}
}

// AddEvent takes every event.
func (b *Builder) AddEvent(e *evidence.Event) {
	b.events.Add(e)
	b.logs.addEvent(e)
}

// AddTraffic takes the samples of all requests.
func (b *Builder) AddTraffic(t *evidence.Traffic) {
	b.rates.Add(t)
	b.load.Add(t)
	b.logs.of(t.File, t.Process).hasTraffic = true
}

// Err says that the builder is full, if it is.
func (b *Builder) Err() error {
	if len(b.catalog.records) < maxTraces {
		return nil
	}
	return fmt.Errorf("a report holds up to %d traces: choose fewer with --since, --until, --min-duration or --where",
		maxTraces)
}

// A Report is ready to be written.
type Report struct {
	*Builder
	about      About
	summary    *stats.Summary
	traffic    *load.Summary // nil if the logs do not list all traffic
	nodes      []string      // none unless there are several
	selections selections
	tables     []table
	findings   []findingCard

	listed   []*record
	position map[trace.SpanID]int // in listed, by root
	slowest  int                  // how many are listed for being slow
	typical  map[trace.SpanID]laidOut
}

// Build finishes the report. Which traces it lists is known only now, so if the archive
// had no room for some of those, it ranges over again, which must yield the same traces as were added.
func (b *Builder) Build(about About, again iter.Seq[*spans.Trace]) *Report {
	about.Title, about.Filters = term.Safe(about.Title), term.Safe(about.Filters)
	about.Findings = about.Paths.InFindings(about.Findings)
	r := &Report{
		Builder: b, about: about, position: map[trace.SpanID]int{}, typical: map[trace.SpanID]laidOut{},
		summary: b.collector.Summary(b.events.BurstsWithin(about.InPeriod), about.Zone),
		traffic: b.load.Summary(about.Zone), nodes: b.logs.nameNodes(about.NodeOf),
	}
	r.about.NodeOf = nil // which would keep the diagnosis in memory
	b.candidates.Avoid(about.Findings)
	r.summary.SeesAllRequests, r.summary.Unread = b.load.SawRequests(), about.Unread
	if r.traffic.Measured() != nil && len(about.Findings) > 0 {
		r.traffic.Onset = about.Findings[0].Onset
	}
	r.selections = b.catalog.selections(r.summary, about.Findings)
	r.tables, r.findings = r.summaryTables(), r.findingCards()

	for _, slow := range b.shortlist.all() {
		r.list(slow.root)
	}
	r.slowest, b.shortlist = len(r.listed), shortlist{}
	r.listLinked()
	r.fetchMissing(again)

	// The page has its own order. This one is quick to unpack, and like traces side by side compress well.
	slices.SortStableFunc(r.listed, func(a, b *record) int {
		return cmp.Or(cmp.Compare(a.place.section(), b.place.section()),
			cmp.Compare(a.operation, b.operation), cmp.Compare(a.client, b.client))
	})
	clear(r.position)
	for i, listed := range r.listed {
		r.position[listed.root] = i
	}
	return r
}

// Slowest returns how many traces are listed for being among the slowest.
func (r *Report) Slowest() int { return r.slowest }

// list lists the trace with that root, if there is one and it is not yet listed.
func (r *Report) list(root trace.SpanID) {
	if _, isListed := r.position[root]; !isListed && root.IsValid() {
		r.position[root] = len(r.listed)
		r.listed = append(r.listed, r.catalog.of(root))
	}
}

// listLinked lists the traces that the page links to, and the typical one for each that is listed.
func (r *Report) listLinked() {
	for _, t := range r.tables {
		for _, l := range t.Links {
			r.list(l.needs)
		}
	}
	for _, card := range r.findings {
		r.list(card.List.needs)
		for _, line := range card.Lines {
			r.list(line.Request.needs)
		}
	}
	for _, node := range r.nodes {
		r.list(r.selections.of(named("node", node)).link().needs)
	}
	for i := 0; i < len(r.listed); i++ { // which grows, since a typical request has a typical one too
		r.list(r.baselineOf(r.listed[i]).Root)
	}
}

// fetchMissing adds to the archive the listed traces that it lacks. One that the logs no longer have is not listed.
func (r *Report) fetchMissing(again iter.Seq[*spans.Trace]) {
	isMissing := func(listed *record) bool { return listed.place == nowhere }
	if !slices.ContainsFunc(r.listed, isMissing) {
		return
	}
	for t := range again {
		if i, isListed := r.position[t.Root.ID]; isListed && isMissing(r.listed[i]) {
			r.listed[i].place = r.archive.add(t)
		}
	}
	r.listed = slices.DeleteFunc(r.listed, isMissing)
}

func (r *Report) baselineOf(of *record) compare.Baseline {
	return r.candidates.Typical(of.operation, of.root, of.duration)
}

// traceOf unpacks a listed trace.
func (r *Report) traceOf(listed *record) *spans.Trace {
	t := r.archive.get(listed.place)
	t.File = r.about.Paths.Short(t.File)
	return t
}

// factsOf works out a listed trace's facts again, which costs less than keeping them. They have no findings.
func factsOf(t *spans.Trace) *request.Facts { return request.Of(t, &source.Process{}) }
