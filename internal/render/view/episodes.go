package view

import (
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/words"
)

// Episodes lists the top episodes.
func Episodes(s *stats.Summary, top int) *Table {
	shown, hit := first(s.Episodes, top), "Requests"
	if s.OfBackground() {
		hit = "Blocks"
	}
	t := &Table{Columns: []Column{
		{Heading: title("Worst episodes", len(shown), len(s.Episodes))}, {Heading: "Cause"},
		{Heading: "Length", IsNumber: true, Spare: 3}, {Heading: "Stalls", IsNumber: true, Spare: 2},
		{Heading: "Stalled", IsNumber: true},
		{Heading: hit, IsNumber: true, Spare: 1}, {Heading: "Errors", IsNumber: true, Spare: 4},
	}}
	for _, e := range shown {
		causes := make([]string, len(e.Causes))
		for i, cause := range e.Causes {
			causes[i] = string(cause)
		}
		t.Rows = append(t.Rows, Row{Notes: episodeNotes(s, e), Cells: []Cell{
			plain(e.Start.Format(clock(s.Start, s.End)) + " to " + e.End.Format(time.TimeOnly)),
			causeCell(e.Cause, strings.Join(causes, ", ")),
			length(stats.Length(e.End.Sub(e.Start))), number(e.Stalls), length(e.Stalled),
			number(s.Hit(e)), failures(e.Errors),
		}})
	}
	return t
}

func episodeNotes(s *stats.Summary, e stats.Episode) (notes Notes) {
	whom, kind := counted(e.Clients, 2), "background block"
	if s.OfEtcd() {
		kind = noun(s)
	}
	if len(e.Clients) == 0 {
		whom = say("%s", words.Count(e.Background, kind))
	}
	if e.Inferred > 0 {
		whom = append(whom, say("; %d of unknown cause inferred", e.Inferred)...)
	}
	notes = append(Notes{{append(say("hit "), whom...), term.Dim}}, etcdNotes(e.EtcdWarnings)...)
	switch failed := total(e.FailedLeases); {
	case failed == 0:
	case failed == total(s.FailedLeases): // the headline has named them
		notes = append(notes, Note{say("%s failed here", words.Count(failed, "leader-election request")), term.Red})
	default:
		notes = append(notes, Note{append(say("leader election failed: "), counted(e.FailedLeases, 4)...), term.Red})
	}
	return notes
}

// Stalls lists the stalls with the given indexes.
func Stalls(s *stats.Summary, indexes []int) *Table {
	t := &Table{Columns: []Column{
		{Heading: title("Longest stalls", len(indexes), len(s.Stalls))}, {Heading: "Cause"},
		{Heading: "Length", IsNumber: true}, {Heading: "Requests", IsNumber: true, Spare: 1},
		{Heading: "Inferred", IsNumber: true, Spare: 2}, {Heading: "Background", IsNumber: true, Spare: 3},
	}}
	for _, i := range indexes {
		stall := &s.Stalls[i]
		t.Rows = append(t.Rows, Row{Notes: etcdNotes(stall.EtcdWarnings), Cells: []Cell{
			plain(stall.Start.Format(clock(s.Start, s.End))), causeCell(stall.Cause, string(stall.Cause)),
			length(stats.Length(stall.End.Sub(stall.Start))),
			number(stall.Requests), number(len(stall.Inferred)), number(stall.Background),
		}})
	}
	return t
}

func etcdNotes(warnings []stats.Warning) Notes {
	if len(warnings) == 0 {
		return nil
	}
	return Notes{{Text: append(say("etcd logged "), Warnings(warnings)...)}}
}
