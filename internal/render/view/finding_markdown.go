package view

import (
	"fmt"
	"slices"

	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/render/term"
)

// FindingMarkdown tells one finding for a ticket.
func FindingMarkdown(f findings.Finding) string {
	notes := Notes{
		{say("%s (%s), %s", f.Kind, f.Certainty, Period(f.Start, f.End)), term.Bold},
		{Text: quote(f.Summary)},
		{Text: append(say("Next: "), quote(f.Next)...)},
	}
	for _, e := range f.Evidence {
		source := quote(fmt.Sprintf("%s:%d", e.File, e.Line))
		notes = append(notes, Note{Text: slices.Concat(say("- "), source, say(": "), quote(e.Text))})
	}
	return notes.markdown()
}
