package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/compare"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/request"
	"github.com/klog2otel/klog2otel/internal/source"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// Pair tells how two requests differ, with times in zone.
func Pair(p *compare.Pair, zone *time.Location) Document {
	requests := &Table{Columns: []Column{
		{Heading: "Requests"}, {Heading: "Time", IsNumber: true}, {Heading: "Cause", Spare: 1},
		{Heading: "Began", Spare: 2}, {Heading: "Id", isID: true},
	}}
	layout := clock(p.A.Root.Start.In(zone), p.B.Root.Start.In(zone))
	for i, t := range []*spans.Trace{p.A, p.B} {
		r := stats.RequestOf(t, request.Of(t, &source.Process{}))
		r.Start = r.Start.In(zone)
		row := requestRow(r, layout)
		row.Cells[0].Text = words.Textf("%c  %s", "AB"[i], row.Cells[0].Text)
		if isQuick(t) && !r.Failed && r.Cause == spans.Unknown {
			row.Cells[causeColumn] = blank // there is no delay to explain
		}
		if r.Failed {
			row.Notes = Notes{{words.Quote(term.Truncate(t.Root.Error, 200)), term.Red}}
		}
		requests.Rows = append(requests.Rows, row)
	}
	attributes := &Table{Columns: []Column{{Heading: "Attributes that differ"}, {}}}
	for _, d := range p.Attributes {
		key := words.Quote(d.Key)
		if d.Span != p.A.Root.Name {
			key += " of " + words.Quote(d.Span)
		}
		a, b := withoutCommonStart(d.Request, d.Against)
		attributes.Rows = append(attributes.Rows,
			Row{Cells: []Cell{{Text: key}, value("A", a)}}, Row{Cells: []Cell{{}, value("B", b)}})
	}
	jaeger := link{"Jaeger's comparison, after replay:", p.Link}
	if isQuick(p.A) || isQuick(p.B) {
		jaeger.label = fmt.Sprintf("Jaeger's comparison, after replay --id %.8s --id %.8s:", p.Request, p.Against)
	}
	return Document{append(PairHeadline(p), pairCaveats(p)...), requests, pairWaterfall{p}, attributes, jaeger}
}

func value(side, text string) Cell {
	if text == "" {
		return plain(side + "  –")
	}
	return Cell{Text: words.Textf("%s  %s", side, words.Quote(text))}
}

// withoutCommonStart keeps what differs in two long values from being cut off.
func withoutCommonStart(a, b string) (restOfA, restOfB string) {
	const long = 32
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	n = strings.LastIndexAny(a[:n], "/, ")
	if n < long {
		return a, b
	}
	return "…" + a[n:], "…" + b[n:]
}

// OutsideAnySpan names the time that is charged to the whole request.
const OutsideAnySpan = "outside any span"

// PairHeadline says where the extra time went, and how B was chosen.
func PairHeadline(p *compare.Pair) Notes {
	extra := p.Extra()
	var text words.Text
	switch {
	case extra.Duration().Milliseconds() == 0:
		text = "A took as long as B"
	case extra > 0:
		text = words.Textf("A took %s longer than B", extra)
	default:
		text = words.Textf("A took %s less than B", -extra)
	}
	if main := p.MainChanges(); len(main) > 0 {
		text += ": " + words.ListFirst(main, len(main), func(g compare.PartChange) words.Text {
			if g.Span == g.Operation {
				return words.Textf("%s %s", signed(g.Explained), OutsideAnySpan)
			}
			return words.Textf("%s in %s", signed(g.Explained), WithCause(g.Span, g.Activity))
		})
	}
	notes := Notes{{text + ".", term.Bold}}
	if p.TypicalOf > 0 {
		notes = append(notes, Note{Text: baseline(p.Baseline)})
	}
	return notes
}

func baseline(b compare.Baseline) words.Text {
	noun := "other request"
	if b.IsSlow {
		noun = "other slow request"
	}
	text := "B is the median of " + countOf(b.TypicalOf, noun) + " of that operation"
	if b.TypicalOf == 1 {
		text = words.Textf("B is the one %s of that operation to compare with", noun)
	}
	switch {
	case b.OutsideFindings:
		text += ", which no finding harmed"
	case b.DuringFindings:
		text += ", which ran during a finding"
	}
	if b.IsSlow {
		text += ". This baseline is itself slow"
	}
	return text + "."
}

// pairCaveats say what the logs cannot show of a pair.
func pairCaveats(p *compare.Pair) (notes Notes) {
	add := func(text words.Text) { notes = append(notes, Note{text, term.Dim}) }
	if p.IsSlow {
		add(`No quick request of that operation was found. An audit log or "HTTP" lines (-v=3) have those.`)
	}
	for i, t := range []*spans.Trace{p.A, p.B} {
		if t.Duration() == 0 {
			add(words.Textf("%c took under 500ms. Its log gives no length, so it counts as 0ms.", "AB"[i]))
		} else if isQuick(t) && len(t.Root.Children) == 0 {
			add(words.Textf("%c was too quick for the logs to time its stages.", "AB"[i]))
		}
	}
	return notes
}

func isQuick(t *spans.Trace) bool { return t.Duration() < evidence.Slow }

// A link is never wrapped, so that a terminal can open it.
type link struct{ label, url string }

func (l link) lines(screen term.Screen) []string {
	return append(Note{words.Text(l.label), term.Dim}.wrap(screen, ""), term.Safe(l.url))
}

func (l link) markdown() string { return l.label + " <" + l.url + ">\n" }
