// Package report writes one HTML file in which to explore a log's slow requests.
//
// Go works out every figure, sentence and comparison. The page's script only
// filters, sorts and draws them. The terms:
//
//   - A trace is listed if the page has it. Past a limit, only some are.
//   - An entry is what the list and the timeline know of a listed trace, and its
//     detail is the rest.
//   - A selection is the traces behind a count in the summary or a finding.
//
// Text from a log reaches a report only through [Builder.Add] and [About].
package report

import (
	"iter"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/analysis/compare"
	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/spans"
)

// About says what a report was made from, and what was found in it.
type About struct {
	Title     string // the logs
	Filters   string // as typed, or ""
	Warnings  int
	Zone      *time.Location
	Diagnosis *findings.Diagnosis
}

// A Builder takes traces that have their ids and their text.
type Builder struct {
	collector  stats.Collector
	candidates compare.Candidates
	roster     roster
	shortlist  shortlist
}

// New returns a Builder that lists the limit slowest traces, and those that the
// report links to.
func New(limit int) *Builder {
	return &Builder{collector: stats.Collector{Slowest: min(tableRows, limit)}, shortlist: newShortlist(limit)}
}

// Add counts a trace, and keeps it if it is among the slowest.
func (b *Builder) Add(t *spans.Trace) {
	b.roster.add(t, b.collector.Add(t))
	b.candidates.Add(t)
	b.shortlist.add(t)
}

// Err says that the builder is full, if it is.
func (b *Builder) Err() error { return b.collector.Err() }

// AddUnchosen takes a trace that a filter left out, so that the stalls stay the same.
func (b *Builder) AddUnchosen(t *spans.Trace) int { return b.collector.AddUnchosen(t) }

// A Report is ready to be written.
type Report struct {
	about      About
	summary    *stats.Summary
	candidates *compare.Candidates
	roster     *roster
	selections selections
	tables     []table
	findings   []findingCard

	listed   []*spans.Trace
	position map[trace.SpanID]int // in listed, by root
	slowest  int                  // how many are listed for being slow
}

// Build finishes the report. Which traces it links to is known only now, so if
// some of those were not kept, it ranges over again, which must yield the same
// traces as were added.
func (b *Builder) Build(about About, again iter.Seq[*spans.Trace]) *Report {
	about.Title, about.Filters = term.Safe(about.Title), term.Safe(about.Filters)
	r := &Report{
		about: about, summary: about.Diagnosis.Summarise(&b.collector),
		candidates: &b.candidates, roster: &b.roster, position: map[trace.SpanID]int{},
	}
	r.selections = b.roster.selections(r.summary, about.Diagnosis)
	r.tables, r.findings = tables(r.summary, r.selections), r.findingCards()
	for _, t := range b.shortlist.all() {
		r.list(t)
	}
	r.slowest = len(r.listed)

	if missing := r.missing(); len(missing) > 0 {
		for t := range again {
			if missing[t.Root.ID] {
				delete(missing, t.Root.ID)
				r.list(t)
			}
		}
	}
	return r
}

// Slowest returns how many traces are listed for being among the slowest.
func (r *Report) Slowest() int { return r.slowest }

func (r *Report) list(t *spans.Trace) {
	r.position[t.Root.ID] = len(r.listed)
	r.listed = append(r.listed, t)
}

// missing returns the roots of the traces that are linked to and not yet listed.
func (r *Report) missing() map[trace.SpanID]bool {
	missing := map[trace.SpanID]bool{}
	var pending []trace.SpanID
	want := func(root trace.SpanID) {
		if _, listed := r.position[root]; !listed && root.IsValid() && !missing[root] {
			missing[root], pending = true, append(pending, root)
		}
	}
	for _, t := range r.listed {
		typical, _ := r.candidates.Typical(t)
		want(typical)
	}
	for _, t := range r.tables {
		for _, l := range t.Links {
			want(l.needs)
		}
	}
	for _, card := range r.findings {
		want(card.List.needs)
		for _, line := range card.Lines {
			want(line.Request.needs)
		}
	}
	for i := 0; i < len(pending); i++ { // each of them has a typical request too
		typical, _ := r.candidates.TypicalOf(r.roster.operationOf(r.roster.of(pending[i])), pending[i])
		want(typical)
	}
	return missing
}
