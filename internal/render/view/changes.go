package view

import (
	"fmt"
	"slices"

	"github.com/klog2otel/klog2otel/internal/analysis/compare"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/words"
)

const changesFootnote = "Before and After are medians; a request that lacks a span counts as 0ms. " +
	"Own is the mean change that a row explains itself. p allows for the %s tested. " +
	"Logs hold only requests over a threshold (500ms for the API server), " +
	"so these are not the medians of all traffic: read them with the counts."

// Changes tells how two logs differ. It lists the top operations, or all for 0.
func Changes(logs *compare.Logs, top int) Document {
	footnote := Notes{{say(changesFootnote, words.Count(logs.Tested, "row")), term.Dim}}
	return Document{conclusion(logs), sides(logs), changeTable(logs, top), footnote}
}

func conclusion(logs *compare.Logs) Notes {
	c, whole := logs.Conclusion()
	var text Text
	switch c.Verdict {
	case compare.TooFew:
		text = say("Too few requests to tell whether anything changed.")
	case compare.NoChange:
		text = say("No significant change.")
	case compare.MoreOften, compare.LessOften:
		before := words.Count(whole.BeforeCount, "time")
		text = append(quote(c.Operation),
			say(" was slow %s: %s before, %d after.", c.Verdict, before, whole.AfterCount)...)
	default:
		text = append(quote(c.Operation), say(" went from %s to %s", whole.Before, whole.After)...)
		if c != whole {
			text = slices.Concat(text, say(": "), quote(c.Span),
				say(" is %s, and explains %s", c.Verdict, signed(c.Explained)))
		}
		text = append(text, say(".")...)
	}
	if logs.Frequency == compare.NoChange {
		return Notes{{text, term.Bold}}
	}
	often := say("Slow %s came %s: %d before, %d after.",
		compared(logs), logs.Frequency, logs.Before.Requests, logs.After.Requests)
	if !c.Significant {
		return Notes{{often, term.Bold}, {Text: say("Their lengths show no significant change.")}}
	}
	return Notes{{text, term.Bold}, {Text: often}}
}

func compared(logs *compare.Logs) string {
	if logs.OfBackground {
		return "background blocks"
	}
	return "requests"
}

func sides(logs *compare.Logs) *Table {
	counted := "Slow requests"
	if logs.OfBackground {
		counted = "Background blocks"
	}
	t := &Table{Columns: []Column{
		{Heading: counted}, {Heading: "Count", IsNumber: true}, {Heading: "Per minute", IsNumber: true},
		{Heading: "First to last", Spare: 1},
	}}
	for i, e := range []compare.Extent{logs.Before, logs.After} {
		rate := plain(fmt.Sprintf("%.1f", e.PerMinute))
		if e.PerMinute == 0 {
			rate = styled(term.Dim, "–")
		}
		t.Rows = append(t.Rows, Row{Cells: []Cell{
			plain([]string{"Before", "After"}[i]), number(e.Requests), rate, plain(Period(e.Start, e.End)),
		}})
	}
	return t
}

func changeTable(logs *compare.Logs, top int) *Table {
	operations := logs.Operations()
	shown := first(operations, top)
	t := &Table{Columns: []Column{
		{Heading: title("Operations", len(shown), len(operations))}, {Heading: "Count", IsNumber: true, Spare: 2},
		{Heading: "Before", IsNumber: true, Spare: 1}, {Heading: "After", IsNumber: true},
		{Heading: "Change", IsNumber: true, Spare: 3}, {Heading: "Own", IsNumber: true, Spare: 4},
		{Heading: "Verdict"}, {Heading: "p", IsNumber: true, Spare: 5},
	}}
	for _, operation := range shown {
		whole := operation.Whole
		t.Rows = append(t.Rows, changeRow(Cell{Text: quote(whole.Operation), Style: term.Bold}, whole, whole))
		for i, c := range operation.Parts {
			branch := "├─ "
			if i == len(operation.Parts)-1 {
				branch = "└─ "
			}
			t.Rows = append(t.Rows, changeRow(Cell{Text: append(say("%s", branch), quote(c.Span)...)}, c, whole))
		}
	}
	return t
}

func changeRow(name Cell, c, whole compare.Change) Row {
	style, verdict, p := term.Dim, string(c.Verdict), fmt.Sprintf("%.3f", c.P)
	switch {
	case c.Verdict.IsWorse():
		style = term.Red
	case c.Significant:
		style = term.Green
	case c.Verdict == compare.NoChange:
		verdict = "~"
	}
	if c.P == 0 {
		p = ""
	} else if c.P < 0.001 {
		p = "<0.001"
	}
	before, after, change := length(c.Before), length(c.After), styled(style, signed(c.After-c.Before))
	if none := styled(term.Dim, "–"); whole.BeforeCount == 0 {
		before, change = none, none
	} else if whole.AfterCount == 0 {
		after, change = none, none
	}
	return Row{Cells: []Cell{
		name, plain(fmt.Sprintf("%d → %d", c.BeforeCount, c.AfterCount)), before, after,
		change, styled(style, signed(c.Explained)), styled(style, verdict), styled(term.Dim, p),
	}}
}

// signed spells a difference.
func signed(l stats.Length) string {
	switch {
	case l.Duration().Milliseconds() == 0:
		return "0ms"
	case l > 0:
		return "+" + l.String()
	}
	return l.String()
}
