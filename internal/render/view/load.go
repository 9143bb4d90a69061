package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/load"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/words"
)

// Load tells of all traffic, and is empty for nil. The table of operations gets up
// to long rows, and the others short. 0 is all.
func Load(s *load.Summary, long, short int) Document {
	switch {
	case s == nil:
		return nil
	case len(s.CannotApply) > 0:
		return Document{Notes{{slices.Concat(
			say("All traffic is not shown, since quick requests cannot be chosen by "),
			list(s.CannotApply, len(s.CannotApply), quote), say(".")), term.Dim}}}
	case s.Measured() == nil:
		text := say("No request of %s passes the filters, other than long-running ones.", sourceOf(s.Source))
		if !s.IsFiltered {
			text = say("All requests of %s are long-running.", sourceOf(s.Source))
		}
		return Document{Notes{{text, term.Dim}}}
	}
	return Document{
		loadNotes(s), latencies(s.Figures, long), senders(s.Figures, short), unlimitedLists(s.Lists, short),
	}
}

func sourceOf(source load.Source) string {
	if source == load.AuditLog {
		return "the audit log"
	}
	return `the "HTTP" lines`
}

func loadNotes(s *load.Summary) Notes {
	opening := "All traffic"
	if s.IsFiltered {
		opening = "All traffic that passes the filters"
	}
	notes := Notes{{say("%s: %s in %s, with a median of %s and a p99 of %s.",
		opening, words.Count(s.Requests, "request"), stats.Length(s.End.Sub(s.Start)), s.Median, s.P99), term.Bold}}

	switch have, miss := s.Objectives(); {
	case miss > 0:
		notes = append(notes, Note{Text: say("p99 is above Kubernetes' objective for %d of the %s with one.",
			miss, words.Count(have, "operation"))})
	case s.Untimed == s.Requests:
		notes = append(notes, Note{Text: say("No entry has a length. Either none was slow, or this release " +
			"leaves out its latency figures.")})
	case have > 0:
		notes = append(notes, Note{Text: say("p99 is within Kubernetes' objective for every operation with one.")})
	}
	if s.Refused > 0 {
		notes = append(notes, Note{say("The server refused %s with 429.", words.Count(s.Refused, "request")), term.Red})
	}
	if s.Conflicts > 0 {
		notes = append(notes, Note{Text: slices.Concat(
			say("%s ended in a conflict: ", words.Count(s.Conflicts, "write")), counted(s.Contested, 3), say("."))})
	}
	if s.Onset != nil {
		notes = append(notes, Note{Text: onset(s.Onset, s.IsFiltered)})
	}
	return append(notes, Note{basis(s), term.Dim})
}

func basis(s *load.Summary) Text {
	text := say("From %s", sourceOf(s.Source))
	if s.LongRunning > 0 {
		text = append(text, say(", less %s", words.Count(s.LongRunning, "long-running request"))...)
	}
	if s.InOtherLog > 0 {
		other := map[load.Source]string{load.AuditLog: `"HTTP" line`, load.HTTPLines: "audit event"}[s.Source]
		text = append(text, say(". So that none counts twice, this leaves out %s", words.Count(s.InOtherLog, other))...)
	}
	if s.Untimed > 0 {
		text = append(text, say(". Only slow requests are timed, so the other %d add nothing to Held", s.Untimed)...)
	}
	return append(text, say(".")...)
}

func onset(o *load.Onset, isFiltered bool) Text {
	text := say("When the trouble began at %s", o.At.Format(time.TimeOnly))
	if isFiltered {
		text = append(text, say(", whatever the filters")...)
	}
	if len(o.Surges) == 0 {
		return append(text, say(", no client began to send much more: %s requests a second before, %s then.",
			rate(o.Before), rate(o.During))...)
	}
	return slices.Concat(text, say(", "), list(o.Surges, 3, func(s load.Surge) Text {
		what := "requests"
		if s.OfLists {
			what = "lists with no limit"
		}
		return append(quote(term.Truncate(s.Client, 64)),
			say(" went from %s to %s %s a second", rate(s.Before), rate(s.During), what)...)
	}), say("."))
}

func rate(perSecond float64) string {
	if perSecond >= 10 {
		return fmt.Sprintf("%.0f", perSecond)
	}
	return fmt.Sprintf("%.2g", perSecond)
}

func operationName(name, group string) Text {
	if group != "" {
		name += " (" + group + ")"
	}
	return quote(name)
}

func latencies(f *load.Figures, top int) *Table {
	shown := first(f.Operations, top)
	t := &Table{Columns: []Column{
		{Heading: title("All requests", len(shown), len(f.Operations))}, {Heading: "Count", IsNumber: true},
		{Heading: "Errors", IsNumber: true, Spare: 2}, {Heading: "Median", IsNumber: true},
		{Heading: "p99", IsNumber: true}, {Heading: "Max", IsNumber: true, Spare: 3}, {Heading: "Objective", Spare: 1},
	}}
	for _, o := range shown {
		p99, objective := plain(o.P99.String()), styled(term.Dim, "–")
		if o.Misses {
			p99.Style, objective = term.Red, styled(term.Red, o.Objective.Duration().String()+", missed")
		} else if o.Objective > 0 {
			objective = plain(o.Objective.Duration().String())
		}
		t.Rows = append(t.Rows, Row{Cells: []Cell{
			{Text: operationName(o.Name, o.Group)}, number(o.Requests), failures(o.Errors),
			plain(o.Median.String()), p99, plain(o.Max.String()), objective,
		}})
	}
	return t
}

func senders(f *load.Figures, top int) *Table {
	shown, sent, held := f.Heaviest(top), f.Requests+f.LongRunning, f.Held()
	t := &Table{Columns: []Column{
		{Heading: title("Senders", len(shown), len(f.Senders))},
		{Heading: "Count", IsNumber: true}, {Heading: "Share", IsNumber: true, Spare: 4},
		{Heading: "Held", IsNumber: true}, {Heading: "Share", IsNumber: true, Spare: 3},
		{Heading: "429", IsNumber: true, Spare: 1}, {Heading: "409", IsNumber: true, Spare: 2},
		{Heading: "User", Spare: 5},
	}}
	for _, s := range shown {
		t.Rows = append(t.Rows, Row{Cells: []Cell{
			{Text: quote(s.Client)}, number(s.Requests), plain(words.Percent(int64(s.Requests), int64(sent))),
			length(s.Held), plain(words.Percent(s.Held, held)), failures(s.Refused), failures(s.Conflicts),
			{Text: quote(s.User)},
		}})
	}
	if !slices.ContainsFunc(shown, func(s load.SenderLoad) bool { return s.User != "" }) {
		t.Columns = t.Columns[:len(t.Columns)-1]
		for i := range t.Rows {
			t.Rows[i].Cells = t.Rows[i].Cells[:len(t.Columns)]
		}
	}
	return t
}

func unlimitedLists(lists []load.Lists, top int) *Table {
	shown := first(lists, top)
	t := &Table{Columns: []Column{
		{Heading: title("Lists with no limit", len(shown), len(lists))}, {Heading: "Client"},
		{Heading: "Scope", Spare: 2}, {Heading: "Count", IsNumber: true}, {Heading: "Held", IsNumber: true},
		{Heading: "Served by", Spare: 1},
	}}
	for _, l := range shown {
		scope := "namespace"
		if l.AllNamespaces {
			scope = "cluster"
		}
		if l.Selects {
			scope += ", selector"
		}
		t.Rows = append(t.Rows, Row{Cells: []Cell{
			{Text: quote(l.Operation)}, {Text: quote(l.Client)}, plain(scope), number(l.Requests), length(l.Held),
			plain(strings.ReplaceAll(string(l.ServedBy), "-", " ")),
		}})
	}
	return t
}
