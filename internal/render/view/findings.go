package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// Findings tells the top findings in full, and the rest in a line each. 0 is all.
func Findings(found []findings.Finding, top int) Document {
	const mostLines = 12
	var d Document
	told := first(found, top)
	for _, f := range told {
		d = append(d, finding(f))
	}
	var rest Notes
	for i, f := range found[len(told):] {
		if i == mostLines {
			rest = append(rest, Note{say("… and %d more, which --top 0 shows.", len(found)-len(told)-i), term.Dim})
			break
		}
		rest = append(rest, Note{Text: append(say("Also "), FindingHeading(f)...)})
	}
	return append(d, rest)
}

// FindingMarkdown tells one finding for a ticket.
func FindingMarkdown(f findings.Finding) string { return finding(f).markdown() }

// FindingHeading says what a finding is, when it was, and how many it harmed.
func FindingHeading(f findings.Finding) Text {
	text := append(FindingName(f), say(", %s", Period(f.Start, f.End))...)
	if len(f.Periods) > 1 {
		text = append(text, say(", in %d periods", len(f.Periods))...)
	}
	switch {
	case f.Requests == 0:
	case f.Failed == f.Requests:
		text = append(text, say(": %s failed", words.Count(f.Failed, "request"))...)
	case f.Failed > 0:
		text = append(text, say(": hit %s, and %d failed", words.Count(f.Requests, "request"), f.Failed)...)
	default:
		text = append(text, say(": hit %s", words.Count(f.Requests, "request"))...)
	}
	return text
}

// FindingName is a finding's kind, with its culprit and any doubt.
func FindingName(f findings.Finding) Text {
	text := say("%s", f.Kind)
	if program, _, _ := strings.Cut(f.Culprit, " ("); program != "" { // the summary has the user
		text = slices.Concat(text, say(" "), quote(term.Truncate(program, 64)))
	}
	if f.Certainty == findings.Likely && f.Kind != findings.Unknown {
		text = append(text, say(" (likely)")...)
	}
	return text
}

// FellUnder says, below a request's waterfall, what the other requests tell of it.
func FellUnder(d *findings.Diagnosis, t *spans.Trace, inferred spans.Cause) Document {
	var notes Notes
	if inferred != "" {
		notes = append(notes, Note{Text: say("Inferred cause: %s, from the stall that it fell in.", inferred)})
	}
	if i := d.FindingOf(findings.RefOf(t)); i >= 0 {
		notes = append(notes, Note{Text: slices.Concat(say("Finding: "), FindingHeading(d.Findings[i]), say("."))})
	}
	return Document{notes}
}

func prose(p findings.Prose) (text Text) {
	for i, part := range p.Parts() {
		text = append(text, Phrase{Words: part, FromLog: i%2 == 1})
	}
	return text
}

// finding is the section that tells one.
type finding findings.Finding

func (f finding) notes() Notes {
	notes := Notes{{Text: prose(f.Prose.Summary)}}
	if len(f.Prose.Effects) > 0 {
		effects := say("Effects: ")
		for i, effect := range f.Prose.Effects {
			if i > 0 {
				effects = append(effects, say("; ")...)
			}
			effects = append(effects, prose(effect)...)
		}
		notes = append(notes, Note{Text: append(effects, say(".")...)})
	}
	return append(notes, Note{Text: append(say("Next: "), prose(f.Prose.Next)...)})
}

func (f finding) lines(screen term.Screen) []string {
	const indent = "  "
	lines := Note{FindingHeading(findings.Finding(f)), term.Bold}.wrap(screen, "")
	for _, note := range f.notes() {
		lines = append(lines, note.wrap(screen, indent)...)
	}
	for _, e := range f.Evidence {
		// A file's name says more than its folders.
		place := fmt.Sprintf("%s:%d", e.File, e.Line)
		if width := screen.Width / 3; term.Width(place) > width {
			place = place[strings.LastIndexAny(place, `/\`)+1:]
		}
		line := term.Safe(place + "  " + strings.Join(strings.Fields(e.Gist), " "))
		lines = append(lines, indent+screen.Paint(term.Dim, term.Truncate(line, screen.Width-len(indent))))
	}
	return lines
}

func (f finding) markdown() string {
	text := append(Notes{{FindingHeading(findings.Finding(f)), term.Bold}}, f.notes()...).markdown() + "\n"
	for _, e := range f.Evidence {
		text += "- " + quote(fmt.Sprintf("%s:%d", e.File, e.Line)).markdown() + ": " + quote(e.Text).markdown() + "\n"
	}
	return text
}
